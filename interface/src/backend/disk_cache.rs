//! Compiled kernels, kept on disk between runs.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

/// A folder of compiled kernels, which any number of processes may share.
///
/// It is only ever a shortcut. An entry that is missing, damaged or cannot be written means one
/// more compilation, and never an error.
#[derive(Clone, Debug)]
pub struct DiskCache {
    folder: Option<PathBuf>,
}

impl DiskCache {
    /// The cache in `folder`, which is made when first needed.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()) }
    }

    /// The cache in `RELAMA_CACHE_DIR`, or else in `relama` under the user's cache folder.
    pub fn from_environment() -> Self {
        let chosen = std::env::var_os("RELAMA_CACHE_DIR").filter(|folder| !folder.is_empty());
        Self {
            folder: chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("relama"))),
        }
    }

    /// The binary stored under `key`, or else the one that `compile` makes, which is then stored.
    /// The key holds all that the binary depends on: source, options, compiler and device.
    pub fn get_or_compile<E>(
        &self,
        key: &[&str],
        compile: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<Vec<u8>, E> {
        let Some(folder) = &self.folder else { return compile() };
        let digest = key
            .iter()
            .fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0]))
            .finalize();
        let path = folder.join(digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
        if let Some(binary) = load(&path) {
            return Ok(binary);
        }
        // Ranks need a kernel at the same moment. One compiles it, since the others would only take
        // its cores, and PoCL can fail when two processes build one program.
        let _turn = lock(folder, &path);
        if let Some(binary) = load(&path) {
            return Ok(binary);
        }
        let binary = compile()?;
        if let Err(error) = store(folder, &path, &binary) {
            tracing::debug!("cannot keep a compiled kernel in {}: {error}", folder.display());
        }
        Ok(binary)
    }
}

/// An entry is the binary, followed by its SHA-256.
fn load(path: &Path) -> Option<Vec<u8>> {
    let mut binary = std::fs::read(path).ok()?;
    let checksum = binary.split_off(binary.len().checked_sub(Sha256::output_size())?);
    (Sha256::digest(&binary)[..] == checksum).then_some(binary)
}

/// Waits for whoever is compiling an entry. Until it is stored the entry is empty, and so not valid.
fn lock(folder: &Path, path: &Path) -> std::io::Result<File> {
    std::fs::create_dir_all(folder)?;
    let file = File::options().append(true).create(true).open(path)?;
    file.lock().map(|()| file)
}

fn store(folder: &Path, path: &Path, binary: &[u8]) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(binary)?;
    file.write_all(&Sha256::digest(binary))?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::DiskCache;

    /// The binary for `key`, and whether it had to be compiled.
    fn get(cache: &DiskCache, key: &[&str]) -> (Vec<u8>, bool) {
        let mut compiled = false;
        let compile = || {
            compiled = true;
            Ok::<_, ()>(key.join("+").into_bytes())
        };
        (cache.get_or_compile(key, compile).unwrap(), compiled)
    }

    #[test]
    fn an_entry_is_compiled_once_and_again_if_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let cache = DiskCache::in_folder(folder.path());
        assert_eq!(get(&cache, &["ab", "c"]), (b"ab+c".to_vec(), true));
        assert_eq!(get(&cache, &["ab", "c"]), (b"ab+c".to_vec(), false));

        let path = std::fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
        let whole = std::fs::read(&path).unwrap();
        for len in [0, 3, whole.len() - 1] {
            std::fs::write(&path, &whole[..len]).unwrap();
            assert_eq!(get(&cache, &["ab", "c"]), (b"ab+c".to_vec(), true));
        }
        assert_eq!(get(&cache, &["a", "bc"]), (b"a+bc".to_vec(), true));
    }

    #[test]
    fn of_several_that_need_an_entry_at_once_one_compiles() {
        let (folder, start) = (tempfile::tempdir().unwrap(), std::sync::Barrier::new(8));
        let compiles = || {
            start.wait();
            get(&DiskCache::in_folder(folder.path()), &["a"]).1
        };
        let compiled = std::thread::scope(|scope| {
            [(); 8].map(|()| scope.spawn(compiles)).map(|thread| thread.join().unwrap())
        });
        assert_eq!(compiled.iter().filter(|&&compiled| compiled).count(), 1);
    }

    #[test]
    fn a_folder_that_cannot_be_written_only_costs_time() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = DiskCache::in_folder(file.path().join("below a file"));
        for _ in 0..2 {
            assert_eq!(get(&cache, &["a"]), (b"a".to_vec(), true));
        }
    }
}
