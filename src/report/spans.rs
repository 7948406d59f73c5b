//! Spans for the `tracing` feature. Without it they are nothing.

#[cfg(feature = "tracing")]
mod real {
    use tracing::field::Empty;
    use tracing::span::Entered;

    use crate::base::Line;
    use crate::base::name::Name;

    pub(crate) type Span = tracing::Span;

    pub(crate) struct TickSpan {
        span: Span,
        frame: u64,
    }

    impl TickSpan {
        /// Tracy names a zone after the fields that its span has when entered, and has room for
        /// about 32,000 names. So the frame's number is recorded afterwards.
        pub(crate) fn enter(&self) -> Entered<'_> {
            let entered = self.span.enter();
            self.span.record("frame", self.frame);
            entered
        }
    }

    pub(crate) fn tick(frame: u64) -> TickSpan {
        TickSpan { span: tracing::info_span!(target: "framewise", "tick", frame = Empty), frame }
    }

    #[inline]
    pub(crate) fn turn(who: impl Fn() -> (Name, Line)) -> Span {
        tracing::info_span!(target: "framewise", "turn", name = who().0.get(), spawned_at = %who().1)
    }

    /// It has no parent, because it may run long after the turn that submitted it.
    pub(crate) fn job(name: &Name, at: Line) -> Span {
        tracing::info_span!(target: "framewise", parent: None, "job", name = name.get(), spawned_at = %at)
    }
}

#[cfg(not(feature = "tracing"))]
mod absent {
    use crate::base::Line;
    use crate::base::name::Name;

    pub(crate) struct Span;

    impl Span {
        pub(crate) fn none() -> Self {
            Self
        }

        #[inline]
        pub(crate) fn enter(&self) -> &Self {
            self
        }
    }

    pub(crate) fn tick(_: u64) -> Span {
        Span
    }

    #[inline]
    pub(crate) fn turn(_: impl Fn() -> (Name, Line)) -> Span {
        Span
    }

    pub(crate) fn job(_: &Name, _: Line) -> Span {
        Span
    }
}

#[cfg(not(feature = "tracing"))]
pub(crate) use absent::*;
#[cfg(feature = "tracing")]
pub(crate) use real::*;
