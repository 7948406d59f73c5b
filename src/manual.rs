//! The manual: a [`guide`], [`recipes`], a page on [`jobs`], and the [`contract`]. This module holds no code.
//!
//! # Other pages
//!
//! These are in the `docs` folder of the package, beside its `examples`.
//!
//! | page | about |
//! | --- | --- |
//! | `finding-spikes.md` | which task and line made a frame late |
//! | `engines.md` | using framewise in an engine, and on WebAssembly |
//! | `migrating.md` | moving from a callback queue or a work-item pool |
//! | `benchmarks.md`, `comparison.md` | measured figures, and other libraries |
//! | `internals.md`, `proof.md` | how it works, and how it is checked |

/// Shows pages in the API documentation, which also tests their code.
///
/// A page defines its links to other files at its foot, for a forge. The first definition of a
/// label wins, so the ones here take their place.
macro_rules! shown {
    ($($name:ident: $path:literal,)*) => {
        $(
            #[doc = concat!(
                "[contract]: crate::manual::contract\n",
                "[guide]: crate::manual::guide\n",
                "[jobs]: crate::manual::jobs\n",
                "[recipes]: crate::manual::recipes\n",
                "[fixed-step]: crate::manual::recipes#keep-time-in-a-fixed-step\n",
                "[lockstep]: crate::manual::recipes#run-a-simulation-in-lockstep\n",
                "[scripting]: crate::manual::recipes#host-a-scripting-language\n",
                "[browser-clock]: crate::manual#other-pages\n",
                "[reloading]: crate::manual#other-pages\n",
                "[workers]: crate::manual#other-pages\n",
                "[engines]: crate::manual#other-pages\n",
                "[examples]: crate::manual#other-pages\n",
                "[finding-spikes]: crate::manual#other-pages\n",
                "[internals]: crate::manual#other-pages\n\n",
                include_str!(concat!("../", $path)),
            )]
            pub mod $name {}
        )*
    };
}

/// Has rustdoc compile and run the Rust code of pages that it does not show.
macro_rules! tested {
    ($($name:ident: $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../", $path))]
            struct $name;
        )*
    };
}

shown! {
    contract: "docs/contract.md",
    guide: "docs/guide.md",
    jobs: "docs/jobs.md",
    recipes: "docs/recipes.md",
}

tested! {
    Readme: "README.md",
    Benchmarks: "docs/benchmarks.md",
    Comparison: "docs/comparison.md",
    Engines: "docs/engines.md",
    FindingSpikes: "docs/finding-spikes.md",
    Internals: "docs/internals.md",
    Migrating: "docs/migrating.md",
    Proof: "docs/proof.md",
}
