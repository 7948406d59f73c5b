//! The queued jobs and the idle workers: what the pool's lock guards.

use std::collections::BTreeMap;
use std::mem;

use crate::base::{PerPriority, Priority};
use crate::pool::work::Work;

/// Worse than the rank of any priority.
pub(super) const NO_RANK: u8 = Priority::ALL.len() as u8;

/// Which jobs a worker takes.
#[derive(Clone, Copy)]
pub(super) enum Role {
    General,
    /// Only `High` and `Critical` ones.
    Reserved,
}

impl Role {
    fn priorities(self) -> &'static [Priority] {
        match self {
            Self::General => &Priority::ALL,
            Self::Reserved => &[Priority::Critical, Priority::High],
        }
    }

    /// The best rank that it does not take.
    pub(super) fn bar(self) -> u8 {
        self.priorities().len() as u8
    }
}

/// The workers of one role that have no job.
#[derive(Default)]
struct Idle {
    /// They will not look at the queue unless they are called.
    asleep: u16,
    /// They were called, and have not woken yet.
    called: u16,
    /// One stays awake for a moment, and looks again without a call.
    lingering: bool,
}

impl Idle {
    /// How many are sure to look at the queue soon.
    fn coming(&self) -> usize {
        usize::from(self.called) + usize::from(self.lingering)
    }
}

/// **No job waits while a worker that could take it sleeps**, unless another is coming for it. Each
/// change to the jobs upsets that by one job at most, so one [`call`](Self::call) restores it.
pub(super) struct Queue<K> {
    /// By role.
    idle: [Idle; 2],
    pub(super) closed: bool,
    /// Closures that an external pool has neither run nor dropped. Never fewer than its jobs.
    pub(super) vouchers: usize,
    /// By serial number.
    jobs: PerPriority<BTreeMap<u64, Work<K>>>,
}

impl<K: Copy> Queue<K> {
    pub(super) fn new() -> Self {
        let (idle, jobs) = Default::default();
        Self { idle, closed: false, vouchers: 0, jobs }
    }

    pub(super) fn len_for(&self, role: Role) -> usize {
        role.priorities().iter().map(|&priority| self.jobs[priority].len()).sum()
    }

    pub(super) fn insert(&mut self, priority: Priority, serial: u64, work: Work<K>) {
        self.jobs[priority].insert(serial, work);
    }

    pub(super) fn remove(&mut self, priority: Priority, serial: u64) -> Option<Work<K>> {
        self.jobs[priority].remove(&serial)
    }

    pub(super) fn remove_all(&mut self, mut unwanted: impl FnMut(K) -> bool) -> Vec<Work<K>> {
        let mut removed = Vec::new();
        for priority in Priority::ALL {
            let picked = self.jobs[priority].iter().filter(|(_, work)| unwanted(work.key()));
            let serials: Vec<_> = picked.map(|(&serial, _)| serial).collect();
            removed.extend(serials.into_iter().filter_map(|serial| self.remove(priority, serial)));
        }
        removed
    }

    pub(super) fn take_best(&mut self, role: Role) -> Option<Work<K>> {
        role.priorities().iter().find_map(|&p| Some(self.jobs[p].pop_first()?.1))
    }

    /// Takes the job with this serial number or, if that has gone, the one that would run last.
    pub(super) fn take_or_worst(&mut self, serial: u64) -> Option<Work<K>> {
        let own = Priority::ALL.into_iter().find_map(|p| self.remove(p, serial));
        own.or_else(|| {
            Priority::ALL.into_iter().rev().find_map(|p| Some(self.jobs[p].pop_last()?.1))
        })
    }

    /// Picks a sleeping worker for a job that nobody is coming for. The caller has to wake it.
    #[must_use]
    pub(super) fn call(&mut self) -> Option<Role> {
        let (all, urgent) = (self.len_for(Role::General), self.len_for(Role::Reserved));
        let [general, reserved] = &self.idle;
        let covered = urgent.min(reserved.coming());
        // A reserved worker is asked first, which keeps the others for the jobs that it cannot take.
        let role = if urgent > covered && reserved.asleep > 0 {
            Role::Reserved
        } else if all - covered > general.coming() && general.asleep > 0 {
            Role::General
        } else {
            return None;
        };
        let idle = &mut self.idle[role as usize];
        (idle.asleep, idle.called) = (idle.asleep - 1, idle.called + 1);
        Some(role)
    }

    /// The rank of the best job that no idle worker is coming for.
    pub(super) fn unattended(&self) -> u8 {
        let [mut general, mut reserved] = self.idle.each_ref().map(Idle::coming);
        let is_unattended = |priority: &Priority| {
            let waiting = self.jobs[*priority].len();
            let covered =
                if priority.rank() < Role::Reserved.bar() { waiting.min(reserved) } else { 0 };
            reserved -= covered;
            general.checked_sub(waiting - covered).map(|left| general = left).is_none()
        };
        Priority::ALL.into_iter().find(is_unattended).map_or(NO_RANK, Priority::rank)
    }

    pub(super) fn fall_asleep(&mut self, role: Role) {
        self.idle[role as usize].asleep += 1;
    }

    /// Whether a sleeping worker should get up: for a call, which any of the role may answer, or
    /// because it `has_reason` of its own.
    pub(super) fn get_up(&mut self, role: Role, has_reason: bool) -> bool {
        let idle = &mut self.idle[role as usize];
        if idle.called > 0 {
            idle.called -= 1;
        } else if has_reason {
            idle.asleep -= 1;
        } else {
            return false;
        }
        true
    }

    /// Says whether the worker may linger: one of each role is enough.
    pub(super) fn start_lingering(&mut self, role: Role) -> bool {
        !mem::replace(&mut self.idle[role as usize].lingering, true)
    }

    pub(super) fn stop_lingering(&mut self, role: Role) {
        self.idle[role as usize].lingering = false;
    }
}
