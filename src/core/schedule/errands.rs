//! Which tasks a flush gives turns to, and which it has to wait for.

use crate::core::turn::Beyond;

/// The longest chain of spawns and wakes that a flush follows without counting.
const FREE_LINKS: u8 = 16;
/// The turns that it gives, in all, further down such chains.
const FURTHER_TURNS: u32 = 4_096;

/// What a flush has to do with one task. A number is how many spawns and wakes inside flushes have
/// led to the task being ready.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Errand {
    /// It is not ready, or only because it yielded.
    #[default]
    None,
    /// It gets a turn, but a flush that runs out of time does not count it as left over.
    Optional(u8),
    /// A turn in a flush has spawned or woken it. It is owed a turn while the chain may be followed.
    Linked(u8),
    /// It is new, or a result waits for it.
    Owed(u8),
    /// The turn that it was owed stopped short of a future that may be a job. It is owed one more.
    Again(u8),
}

impl Errand {
    #[inline]
    pub(crate) fn is_owed(self) -> bool {
        matches!(self, Self::Linked(_) | Self::Owed(_) | Self::Again(_))
    }

    fn links(self) -> u8 {
        match self {
            Self::None => u8::MAX,
            Self::Optional(links)
            | Self::Linked(links)
            | Self::Owed(links)
            | Self::Again(links) => links,
        }
    }
}

#[derive(Default)]
pub(crate) struct Flush {
    /// While one is running: how many more messages it takes once it has nothing else to wait for.
    mail: Option<usize>,
    /// The tasks whose errand is owed.
    owed: usize,
    /// Since a flush last had nothing left, the turns beyond the free links. Calls of `flush_until`
    /// that ran out of time add all their linked turns, as frames in between may start chains afresh.
    counted: u32,
    /// The linked turns of this call that `counted` does not have yet.
    uncounted: u32,
    /// The errand for which the latest turn in a flush was given.
    latest: Errand,
}

impl Flush {
    pub(crate) fn begin(&mut self, mail: usize) {
        self.mail = Some(mail);
    }

    pub(crate) fn end(&mut self) {
        self.mail = None;
        self.counted = self.counted.saturating_add(std::mem::take(&mut self.uncounted));
    }

    #[inline]
    pub(super) fn is_running(&self) -> bool {
        self.mail.is_some()
    }

    pub(super) fn owed(&self) -> usize {
        self.owed
    }

    /// Says whether nothing is left, with so many `jobs` outstanding.
    pub(crate) fn settle(&mut self, jobs: usize) -> bool {
        let settled = self.owed == 0 && jobs == 0;
        if settled {
            (self.counted, self.uncounted) = (0, 0);
        }
        settled
    }

    /// Other threads may never stop sending, and must not hold a flush up.
    pub(super) fn takes_mail(&self, jobs: usize) -> bool {
        self.mail != Some(0) || self.owed > 0 || jobs > 0
    }

    pub(super) fn took_mail(&mut self, count: usize) {
        self.mail = self.mail.map(|mail| mail.saturating_sub(count));
    }

    #[inline]
    fn set(&mut self, errand: &mut Errand, to: Errand) {
        self.owed = self.owed + usize::from(to.is_owed()) - usize::from(errand.is_owed());
        *errand = to;
    }

    /// The errand of a task that a turn in this flush has made ready.
    fn after(&self, cause: Errand) -> Errand {
        let links = cause.links().saturating_add(1);
        if self.counted < FURTHER_TURNS { Errand::Linked(links) } else { Errand::Optional(links) }
    }

    /// For a new task. `by` is the errand of the running task, in a flush.
    #[inline]
    pub(super) fn spawned(&mut self, errand: &mut Errand, by: Option<Errand>) {
        let to = match by {
            Some(cause) => self.after(cause),
            None if self.is_running() => Errand::Optional(0),
            None => Errand::Owed(0),
        };
        self.set(errand, to);
    }

    #[inline]
    pub(super) fn woken(&mut self, errand: &mut Errand, by: Option<Errand>) {
        self.set(errand, by.map_or(Errand::Optional(0), |cause| self.after(cause)));
    }

    /// In a flush, the errand of the turn that has just ended.
    pub(super) fn latest(&self) -> Option<Errand> {
        self.is_running().then_some(self.latest)
    }

    /// For a job's runner or awaiter. Each job starts a chain afresh.
    pub(super) fn owe(&mut self, errand: &mut Errand) {
        self.set(errand, Errand::Owed(0));
    }

    /// For a task that has had its turn, or will have none.
    #[inline]
    pub(super) fn done(&mut self, errand: &mut Errand) {
        if *errand != Errand::None {
            self.set(errand, Errand::None);
        }
    }

    /// For a task that the gate has stopped. If it was taking results, more may lie behind its next
    /// await. So it may if a frame stopped it before it got to the result that woke it.
    pub(super) fn stopped(
        &mut self,
        errand: &mut Errand,
        (beyond, met_result): (Beyond, bool),
        was_new: bool,
    ) {
        let links = if self.is_running() { errand.links().saturating_add(1) } else { 0 };
        let may_be_result = beyond == Beyond::WaitingFuture && *errand != Errand::None;
        let next = match (beyond, *errand) {
            _ if met_result || may_be_result => Errand::Owed(links),
            (_, Errand::Owed(_)) if !was_new && !self.is_running() => Errand::Owed(links),
            // An endless loop of probes only yields.
            (_, Errand::Again(_)) if self.is_running() => Errand::None,
            (Beyond::NewFuture | Beyond::WaitingFuture, before) if before.is_owed() => {
                Errand::Again(links)
            }
            _ => Errand::None,
        };
        self.set(errand, next);
    }

    /// For a task that cannot run now, and is not to be waited for.
    pub(super) fn excuse(&mut self, errand: &mut Errand) {
        if *errand != Errand::None {
            self.set(errand, Errand::Optional(0));
        }
    }

    /// Whether the task may have a turn now. Outside a flush, any may.
    pub(super) fn wants(&mut self, errand: &mut Errand) -> bool {
        let wanted = match *errand {
            _ if !self.is_running() => true,
            Errand::None => false,
            Errand::Owed(_) | Errand::Again(_) => true,
            Errand::Optional(links) | Errand::Linked(links) => {
                links <= FREE_LINKS || self.counted < FURTHER_TURNS
            }
        };
        if !wanted {
            self.excuse(errand);
        }
        wanted
    }

    /// Counts a turn in this flush.
    pub(super) fn spend(&mut self, errand: Errand) {
        self.latest = errand;
        match errand {
            Errand::Optional(links) | Errand::Linked(links) if links > FREE_LINKS => {
                self.counted += 1
            }
            Errand::Linked(_) => self.uncounted = self.uncounted.saturating_add(1),
            Errand::None | Errand::Optional(_) | Errand::Owed(_) | Errand::Again(_) => {}
        }
    }
}
