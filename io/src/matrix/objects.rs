//! The matrices and vectors of a binary file, which may have several.

use super::stored::Stored;

#[derive(Debug, Default)]
pub struct Objects {
    /// The one that is read, and the first vector after a matrix.
    pub kept: Vec<Stored>,
    /// The counts of the matrices and of the vectors after the first object.
    following: [u64; 2],
    /// The last bytes, from an object of another class on.
    pub unread_bytes: u64,
}

impl Objects {
    pub fn one(stored: Stored) -> Self {
        Self { kept: vec![stored], ..Self::default() }
    }

    pub fn has_vector(&self) -> bool {
        self.kept.iter().any(Stored::is_vector)
    }

    pub fn push(&mut self, stored: Stored) {
        self.following[usize::from(stored.is_vector())] += u64::from(!self.kept.is_empty());
        if self.kept.is_empty() || stored.is_vector() && !self.has_vector() {
            self.kept.push(stored);
        }
    }

    /// What follows the first object, in words.
    pub fn following(&self) -> Vec<String> {
        let names = [
            ["matrix", "matrices"],
            ["vector", "vectors"],
            ["byte of other objects", "bytes of other objects"],
        ];
        let counts = self.following.into_iter().chain([self.unread_bytes]);
        let words = |(count, names): (u64, [&str; 2])| {
            format!("{count} further {}", names[usize::from(count > 1)])
        };
        counts.zip(names).filter(|found| found.0 > 0).map(words).collect()
    }
}
