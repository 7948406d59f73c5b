//! Has rustdoc compile and run the Rust code of the README and the manual.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        $(
            #[doc = include_str!(concat!("../", $path))]
            struct $name;
        )*
    };
}

pages! {
    Readme: "README.md",
    Benchmarks: "docs/benchmarks.md",
    Comparison: "docs/comparison.md",
    Contract: "docs/contract.md",
    Engines: "docs/engines.md",
    FindingSpikes: "docs/finding-spikes.md",
    Guide: "docs/guide.md",
    Internals: "docs/internals.md",
    Migrating: "docs/migrating.md",
    Proof: "docs/proof.md",
}
