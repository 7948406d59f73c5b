//! All the places at which steps begin.

use std::any::TypeId;
use std::collections::VecDeque;
use std::ops::Index;
use std::ptr;

use super::site::{Classes, SiteName};
use super::{Counts, Entry, Recent, Site, SiteKey, Step, Terms};
use crate::base::collections::Map;
use crate::base::label::Label;
use crate::base::{Line, NEVER, Nanos};

/// A program has only so many lines, but it can make labels without end.
const MOST_LABELLED: usize = 2_048;

/// A key stays valid for ever. That of a labelled site may come to stand for another, which only
/// costs its holder one poor estimate.
pub(crate) struct Sites {
    sites: Vec<Site>,
    /// The unlabelled site of each spawn line and type of future: the *origin* of its tasks.
    origins: Map<(u64, TypeId), SiteKey>,
    last_origin: Option<((u64, TypeId), SiteKey)>,
    names: Map<(u64, u64, u64), SiteKey>,
    /// In the order in which they are considered for reuse, with their steps when they last were.
    labelled: VecDeque<(SiteKey, u64)>,
    terms: Terms,
}

#[inline]
fn address(at: Line) -> u64 {
    ptr::from_ref(at).addr() as u64
}

impl Default for Sites {
    fn default() -> Self {
        Self::new(Self::DEFAULT_MISS_RATE)
    }
}

impl Sites {
    pub(crate) const DEFAULT_MISS_RATE: f64 = 0.01;

    pub(crate) fn new(miss_rate: f64) -> Self {
        let (sites, origins, last_origin, names, labelled) = Default::default();
        Self {
            sites,
            origins,
            last_origin,
            names,
            labelled,
            terms: Terms { scale: NEVER, miss_rate },
        }
    }

    /// Begins a tick, in which no step can hope for more room than `scale` by waiting.
    pub(crate) fn set_scale(&mut self, scale: Nanos) {
        self.terms.scale = scale.max(1);
    }

    pub(crate) fn scale(&self) -> Nanos {
        self.terms.scale
    }

    #[inline]
    pub(crate) fn origin(&mut self, at: Line, future: TypeId) -> SiteKey {
        match self.last_origin {
            Some((last, site)) if last == (address(at), future) => site,
            _ => self.look_up_origin(at, future),
        }
    }

    fn look_up_origin(&mut self, at: Line, future: TypeId) -> SiteKey {
        let site = *self.origins.entry((address(at), future)).or_insert_with(|| {
            let key = SiteKey::at(self.sites.len());
            let name = [key.index() as u64, address(at), 0];
            self.sites.push(Site::new(name, at, None, at));
            self.names.insert(name.into(), key);
            key
        });
        self.last_origin = Some(((address(at), future), site));
        site
    }

    /// The site of a line for a task from `origin`. A loop comes back to the one it was `last` at.
    #[inline(always)]
    pub(crate) fn find(
        &mut self,
        origin: SiteKey,
        at: Line,
        label: Option<&Label>,
        last: SiteKey,
    ) -> SiteKey {
        let (name, last_name) =
            ([origin.index() as u64, address(at), Label::id(label)], &self[last].name);
        if last_name[1] == name[1] && last_name[2] == name[2] && last_name[0] == name[0] {
            last
        } else {
            self.look_up(name, at, label)
        }
    }

    #[inline(never)]
    fn look_up(&mut self, name: SiteName, at: Line, label: Option<&Label>) -> SiteKey {
        self.names.get(&name.into()).copied().unwrap_or_else(|| self.add(name, at, label))
    }

    #[cold]
    fn add(&mut self, name: SiteName, at: Line, label: Option<&Label>) -> SiteKey {
        let spawned_at = self.sites[name[0] as usize - 1].at();
        let site = Site::new(name, at, label.cloned(), spawned_at);
        let key = if label.is_some() && self.labelled.len() == MOST_LABELLED {
            let key = self.least_used();
            self.names
                .remove(&std::mem::replace(&mut self.sites[key.index() - 1], site).name.into());
            key
        } else {
            self.sites.push(site);
            SiteKey::at(self.sites.len() - 1)
        };
        // A few steps do not show that a label is for more than one instance.
        self.labelled.extend(label.map(|_| (key, 2)));
        self.names.insert(name.into(), key);
        key
    }

    /// Takes the first labelled site that has had no step since it was last considered.
    fn least_used(&mut self) -> SiteKey {
        loop {
            let (key, before) = self.labelled.pop_front().expect("there are labelled sites");
            let steps = self[key].classes.iter().map(|classes| classes.counts.steps).sum();
            if steps <= before {
                return key;
            }
            self.labelled.push_back((key, steps));
        }
    }

    #[inline(always)]
    fn classes(&mut self, step: Step) -> &mut Classes {
        &mut self.sites[step.site.index() - 1].classes[step.entry as usize]
    }

    /// The time to allow for `step`, in a task with these `recent` costs.
    #[inline(always)]
    pub(crate) fn expected(&mut self, step: Step, recent: &Recent) -> Nanos {
        let terms = self.terms;
        self.classes(step).expected(step, recent, terms)
    }

    /// Learns from `count` steps that took `total`, and of which each is to be judged as `cost`.
    #[inline(always)]
    pub(crate) fn record(
        &mut self,
        step: Step,
        recent: &mut Recent,
        cost: Nanos,
        (count, total): (u32, Nanos),
    ) {
        let classes = self.classes(step);
        classes.counts.steps += u64::from(count);
        classes.counts.total = classes.counts.total.wrapping_add(total);
        classes.record(step, recent, cost, count);
    }

    pub(crate) fn count_held(&mut self, step: Step) {
        self.classes(step).counts.held += 1;
    }

    pub(crate) fn count_late(&mut self, step: Step) {
        self.classes(step).counts.late += 1;
    }

    /// Visits each kind of step that has been seen, with its typical cost and what it is allowed.
    pub(crate) fn survey(&mut self, mut visit: impl FnMut(&Site, Entry, Counts, (Nanos, Nanos))) {
        for site in &mut self.sites {
            for entry in [Entry::Start, Entry::Wake, Entry::Drop, Entry::Await] {
                let classes = &mut site.classes[entry as usize];
                let (counts, costs) = (classes.counts, classes.summary(self.terms));
                if counts.steps + counts.held > 0 {
                    visit(site, entry, counts, costs);
                }
            }
        }
    }
}

impl Index<SiteKey> for Sites {
    type Output = Site;

    #[inline]
    fn index(&self, site: SiteKey) -> &Site {
        &self.sites[site.index() - 1]
    }
}
