//! Times relama beside the measured limits of the machine and beside its peers, and checks every
//! result. Arguments name the sections to run; `RELAMA_CONTEXT` chooses the context.
//!
//! ```sh
//! cargo bench --bench compare -- streams tensors lattice products cg multigrid dense files ranks overheads breadth
//! ```

mod breadth;
mod cg;
mod dense;
mod files;
mod lattice;
mod multigrid;
mod overheads;
#[path = "../../tests/conformance/problems.rs"]
mod problems;
mod products;
mod ranks;
mod report;
mod streams;
mod tensors;
mod timing;

use relama::prelude::*;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
type Section = fn(&Context, &Communicator) -> Result;

const SECTIONS: [(&str, Section); 11] = [
    ("streams", streams::run),
    ("tensors", tensors::run),
    ("lattice", lattice::run),
    ("products", products::run),
    ("cg", cg::run),
    ("multigrid", multigrid::run),
    ("dense", dense::run),
    ("files", files::run),
    ("ranks", ranks::run),
    ("overheads", overheads::run),
    ("breadth", breadth::run),
];

fn main() -> Result {
    if std::env::args().any(|word| word == ranks::AS_RANK) {
        return ranks::measure(&Context::best()?, &Communicator::world()?);
    }
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let Some(unknown) = wanted.iter().find(|word| SECTIONS.iter().all(|(name, _)| name != word))
    {
        return Err(format!(
            "no section `{unknown}`; there are {:?}",
            SECTIONS.map(|(name, _)| name)
        )
        .into());
    }
    let (context, world) = (Context::best()?, Communicator::single());
    for (name, run) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            println!("\n{name} on {context}");
            run(&context, &world)?;
        }
    }
    Ok(())
}
