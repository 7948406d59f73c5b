//! Spans for the `tracing` feature. Without it they are nothing.
//!
//! Tracy names a zone after the fields that its span has when entered, and has room for about 32,000
//! names. So a span is entered only once, and a frame's number or a name is recorded after that.

#[cfg(feature = "tracing")]
mod real {
    use tracing::field::{Empty, Value};
    use tracing::span::Entered;
    use tracing::{Dispatch, dispatcher, info_span};

    use crate::base::Line;
    use crate::base::name::Name;

    /// A span, and the value of the `field` that is recorded late.
    pub(crate) struct Span<T> {
        span: tracing::Span,
        field: &'static str,
        value: T,
    }

    impl<T> Span<T> {
        fn enter_with(&self, value: impl Value) -> Entered<'_> {
            let entered = self.span.enter();
            self.span.record(self.field, value);
            entered
        }
    }

    impl Span<u64> {
        pub(crate) fn enter(&self) -> Entered<'_> {
            self.enter_with(self.value)
        }
    }

    impl Span<Name> {
        #[inline]
        pub(crate) fn enter(&self) -> Entered<'_> {
            self.enter_with(self.value.get())
        }
    }

    pub(crate) fn tick(frame: u64) -> Span<u64> {
        let span = info_span!(target: "framewise", "tick", frame = Empty);
        Span { span, field: "frame", value: frame }
    }

    #[inline]
    pub(crate) fn turn(who: impl Fn() -> (Name, Line)) -> Span<Name> {
        let span = info_span!(target: "framewise", "turn", name = Empty, spawned_at = %who().1);
        let value = if span.is_disabled() { Name::default() } else { who().0 };
        Span { span, field: "name", value }
    }

    /// Makes a span for each run of a job, with the subscriber of the thread that submitted it.
    pub(crate) struct JobSpans(Dispatch, Name, Line);

    pub(crate) fn job(name: &Name, at: Line) -> JobSpans {
        JobSpans(dispatcher::get_default(Dispatch::clone), name.clone(), at)
    }

    impl JobSpans {
        /// It has no parent, because it may run long after the turn that submitted it.
        pub(crate) fn next(&self) -> Span<Name> {
            let Self(subscriber, name, at) = self;
            let span = dispatcher::with_default(
                subscriber,
                || info_span!(target: "framewise", parent: None, "job", name = Empty, spawned_at = %at),
            );
            Span { span, field: "name", value: name.clone() }
        }
    }
}

#[cfg(not(feature = "tracing"))]
mod absent {
    use crate::base::Line;
    use crate::base::name::Name;

    pub(crate) struct Span;
    pub(crate) type JobSpans = Span;

    impl Span {
        pub(crate) fn next(&self) -> Self {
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

    pub(crate) fn job(_: &Name, _: Line) -> JobSpans {
        Span
    }
}

#[cfg(not(feature = "tracing"))]
pub(crate) use absent::*;
#[cfg(feature = "tracing")]
pub(crate) use real::*;
