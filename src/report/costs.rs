//! What the steps after each line have cost.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crate::base::{Line, NEVER, Nanos};
use crate::policy::{Counts, Site, SiteKind};

/// What the steps after each await have cost, from [`Executor::cost_table`](crate::Executor::cost_table).
///
/// `Display` gives a table with the costliest line first. A line that is often held back or late is
/// the one to split with another await.
///
/// | column | meaning |
/// | --- | --- |
/// | `steps` | how many began there |
/// | `total` | the time that they took together |
/// | `expected` | the time that is allowed for the next |
/// | `held` | how often one was passed over, because it would not have fitted |
/// | `late` | how often the deadline passed during one |
///
/// Steps of under a microsecond are only sampled, so `steps` and `total` may leave most of those out.
#[derive(Clone, Debug)]
pub struct CostTable(Vec<Row>);

#[derive(Clone, Debug)]
struct Row {
    kind: SiteKind,
    at: Line,
    spawned_at: Line,
    counts: Counts,
    expected: Nanos,
}

impl CostTable {
    /// Futures of different types from one line have a site each, and share a row.
    pub(crate) fn new<'a>(sites: impl Iterator<Item = &'a Site>) -> Self {
        let mut rows = BTreeMap::new();
        for site in sites.filter(|site| site.counts().steps + site.counts().held > 0) {
            let (kind, at, spawned_at) = (site.kind(), site.at(), site.spawned_at());
            let empty = Row { kind, at, spawned_at, counts: Counts::default(), expected: 0 };
            let row = rows.entry((at, spawned_at, kind)).or_insert(empty);
            row.counts.add(site.counts());
            row.expected = row.expected.max(site.estimate().expected(NEVER).bare);
        }
        let mut rows: Vec<_> = rows.into_values().collect();
        rows.sort_by_key(|row| Reverse(row.counts.total));
        Self(rows)
    }
}

impl fmt::Display for CostTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:>9} {:>10} {:>10} {:>7} {:>6}  where",
            "steps", "total", "expected", "held", "late"
        )?;
        for Row { kind, at, spawned_at, counts, expected } in &self.0 {
            let Counts { steps, total, held, late } = *counts;
            let [total, expected] =
                [total, *expected].map(|time| format!("{:.2?}", Duration::from_nanos(time)));
            write!(f, "\n{steps:>9} {total:>10} {expected:>10} {held:>7} {late:>6}  ")?;
            match kind {
                SiteKind::Await => write!(f, "after {}:{}, in", at.file(), at.line()),
                SiteKind::Start => f.write_str("the start of"),
                SiteKind::Wake => f.write_str("a wake of"),
                SiteKind::Drop => f.write_str("the drop of"),
            }?;
            write!(f, " a task from {}:{}", spawned_at.file(), spawned_at.line())?;
        }
        Ok(())
    }
}
