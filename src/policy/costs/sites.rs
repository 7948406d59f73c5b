//! All the places at which steps begin.

use std::any::TypeId;
use std::collections::VecDeque;
use std::mem::replace;
use std::ops::{Index, Range};
use std::ptr;

use super::batch::Batch;
use super::classes::Classes;
use super::site::SiteName;
use super::{Counts, Entry, Recent, Site, SiteKey, Step, TINY, Terms, narrow};
use crate::base::collections::Map;
use crate::base::label::Label;
use crate::base::{Line, NEVER, Nanos};

/// A program has only so many lines, but it can make labels without end.
const MOST_LABELLED: usize = 2_048;

/// A key stays valid for ever. That of a labelled site may come to stand for another, which only
/// costs its holder one poor estimate.
pub(crate) struct Sites {
    sites: Vec<Site>,
    /// Both by a step's `place`.
    classes: Vec<Classes>,
    batches: Vec<Batch>,
    /// The unlabelled site of each spawn line and type of future: the *origin* of its tasks.
    origins: Map<(u64, TypeId), SiteKey>,
    last_origin: Option<((u64, TypeId), SiteKey)>,
    names: Map<SiteName, SiteKey>,
    /// In the order in which they are considered for reuse, with their steps when they last were.
    labelled: VecDeque<(SiteKey, u64)>,
    terms: Terms,
}

#[inline]
fn address(at: Line) -> u64 {
    ptr::from_ref(at).addr() as u64
}

/// The places of the steps that begin at a site.
fn places(site: SiteKey) -> Range<usize> {
    4 * site.index()..4 * site.index() + 4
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
            classes: vec![Classes::default(); 4],
            batches: vec![Batch::CLOSED; 4],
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
        let site = self.origins.get(&(address(at), future)).copied().unwrap_or_else(|| {
            let name = (self.sites.len() as u64 + 1, address(at), 0);
            let key = self.push(Site::new(name, at, None, at));
            self.origins.insert((address(at), future), key);
            key
        });
        self.last_origin = Some(((address(at), future), site));
        site
    }

    fn push(&mut self, site: Site) -> SiteKey {
        let key = SiteKey::at(self.sites.len());
        self.names.insert(site.name, key);
        self.sites.push(site);
        self.classes.resize(places(key).end, Classes::default());
        self.batches.resize(places(key).end, Batch::CLOSED);
        key
    }

    /// The site of a line for a task from `origin`.
    #[inline]
    pub(crate) fn find(
        &mut self,
        origin: SiteKey,
        at: Line,
        label: Option<&Label>,
        last: SiteKey,
    ) -> SiteKey {
        let name = (origin.index() as u64, address(at), Label::id(label));
        // A task mostly goes on from the site that it was `last` at as the one before it did.
        let guesses = [last, self[last].next];
        if let Some(site) = guesses.into_iter().find(|&site| self[site].name == name) {
            return site;
        }
        self.look_up(name, at, label, last)
    }

    #[inline(never)]
    fn look_up(
        &mut self,
        name: SiteName,
        at: Line,
        label: Option<&Label>,
        last: SiteKey,
    ) -> SiteKey {
        let site = self.names.get(&name).copied().unwrap_or_else(|| self.add(name, at, label));
        self.sites[last.index() - 1].next = site;
        site
    }

    #[cold]
    fn add(&mut self, name: SiteName, at: Line, label: Option<&Label>) -> SiteKey {
        let spawned_at = self.sites[name.0 as usize - 1].at();
        let site = Site::new(name, at, label.cloned(), spawned_at);
        let key = if label.is_some() && self.labelled.len() == MOST_LABELLED {
            let key = self.least_used();
            self.names.remove(&replace(&mut self.sites[key.index() - 1], site).name);
            self.names.insert(name, key);
            self.classes[places(key)].fill(Classes::default());
            self.batches[places(key)].fill(Batch::CLOSED);
            key
        } else {
            self.push(site)
        };
        // A few steps do not show that a label is for more than one instance.
        self.labelled.extend(label.map(|_| (key, 2)));
        key
    }

    /// Takes the first labelled site that has had no step since it was last considered.
    fn least_used(&mut self) -> SiteKey {
        loop {
            let (key, before) = self.labelled.pop_front().expect("there are labelled sites");
            let steps = places(key).map(|place| self.end_batch(place).counts.steps).sum();
            if steps <= before {
                return key;
            }
            self.labelled.push_back((key, steps));
        }
    }

    /// The time to allow for `step`, in a task with these `recent` costs.
    #[inline(always)]
    pub(crate) fn expected(&mut self, step: Step, recent: &Recent) -> Nanos {
        if step.is_sized() {
            return self.ask_class(step, recent);
        }
        let batched = self.batches[step.place as usize].room(recent, self.terms.scale);
        batched.unwrap_or_else(|| self.ask_class(step, recent))
    }

    /// `expected`, without the short cut for tiny steps.
    #[inline(never)]
    pub(crate) fn ask_class(&mut self, step: Step, recent: &Recent) -> Nanos {
        self.classes[step.place as usize].expected(step, recent, self.terms)
    }

    /// The mean of all steps like `step`, which even a coarse clock gets right.
    pub(crate) fn mean(&self, step: Step) -> Nanos {
        let Counts { steps, total, .. } = self.classes[step.place as usize].counts;
        total / steps.max(1)
    }

    /// Learns from a tiny step that has no size.
    #[inline(always)]
    pub(crate) fn record_tiny(&mut self, step: Step, recent: &mut Recent, cost: Nanos) {
        if !self.batches[step.place as usize].add(recent, cost as u32) {
            self.record_apart(step, recent, cost, (1, cost));
        }
    }

    /// `record`, where that is rare.
    #[inline(never)]
    pub(crate) fn record_apart(
        &mut self,
        step: Step,
        recent: &mut Recent,
        cost: Nanos,
        all: (u32, Nanos),
    ) {
        self.record(step, recent, cost, all);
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
        let (place, band, terms) = (step.place as usize, step.band(recent), self.terms);
        // Another such step would leave its task in this class.
        let may_batch = cost < TINY && !step.is_sized() && (recent.is_tiny() || !step.is_await());
        recent.record(step, narrow(cost));
        let classes = self.end_batch(place);
        classes.counts.add(Counts { steps: count.into(), total, ..Counts::default() });
        let class = classes.record(band, (narrow(cost), count), step.size).filter(|_| may_batch);
        // A class whose costs may have fallen has to hear of each step at once.
        if let Some(room) = class.map(|it| it.room(terms)).filter(|&room| room < terms.scale / 2) {
            self.batches[place] = Batch::open(band, room, terms.scale);
        }
    }

    #[inline(always)]
    fn end_batch(&mut self, place: usize) -> &mut Classes {
        let (batch, classes) = (&mut self.batches[place], &mut self.classes[place]);
        if batch.count > 0 {
            classes.record_batch(batch);
        }
        (batch.band, batch.count) = (Batch::CLOSED.band, 0);
        classes
    }

    pub(crate) fn count_held(&mut self, step: Step) {
        self.classes[step.place as usize].counts.held += 1;
    }

    pub(crate) fn count_late(&mut self, step: Step) {
        self.classes[step.place as usize].counts.late += 1;
    }

    /// Visits each kind of step that has been seen, with its typical cost and what it is allowed.
    pub(crate) fn survey(&mut self, mut visit: impl FnMut(&Site, Entry, Counts, (Nanos, Nanos))) {
        let terms = self.terms;
        for site in (0..self.sites.len()).map(SiteKey::at) {
            for entry in [Entry::Start, Entry::Wake, Entry::Drop, Entry::Await] {
                let classes = self.end_batch(Step::new(site, entry).place as usize);
                let (counts, costs) = (classes.counts, classes.summary(terms));
                if counts.steps + counts.held > 0 {
                    visit(&self[site], entry, counts, costs);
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

#[cfg(test)]
mod tests;
