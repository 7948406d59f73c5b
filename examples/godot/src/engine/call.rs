//! Calling a script's `Callable` later.

use godot::prelude::*;
use godot::sys::{self, GodotFfi};

/// A `Callable` that was valid when it was given.
pub(crate) struct Call {
    pub(crate) callable: Callable,
    /// A `Callable` does not keep a `RefCounted` alive, and does nothing once that is gone.
    pub(crate) target: Option<Gd<Object>>,
}

pub(crate) enum CallError {
    Freed,
    Arguments,
}

impl Call {
    pub(crate) fn new(callable: Callable) -> Option<Self> {
        callable.is_valid().then(|| Self { target: callable.object(), callable })
    }

    /// Of a coroutine, this gives its `GDScriptFunctionState`.
    ///
    /// `Callable::callv` would hide a mismatch of arguments, and `Variant::call` would panic at one.
    #[expect(unsafe_code)]
    pub(crate) fn call(&self, argument: Option<&Variant>) -> Result<Variant, CallError> {
        if self.target.as_ref().is_some_and(|target| !target.is_instance_valid()) {
            return Err(CallError::Freed);
        }
        let (mut callable, method) = (self.callable.to_variant(), StringName::from("call"));
        let argument = argument.map(|argument| argument.sys().cast());
        let (mut result, mut error) = (Variant::nil(), sys::default_call_error());
        // SAFETY: each pointer is to a live value of the type that Godot expects, and the count is the
        // slice's. Godot constructs the result over a nil, which owns nothing.
        unsafe {
            sys::interface_fn!(variant_call)(
                callable.sys_mut().cast(),
                method.sys().cast(),
                argument.as_slice().as_ptr(),
                argument.as_slice().len() as i64,
                result.sys_mut().cast(),
                &raw mut error,
            );
        }
        match error.error {
            sys::GDEXTENSION_CALL_OK => Ok(result),
            sys::GDEXTENSION_CALL_ERROR_INSTANCE_IS_NULL => Err(CallError::Freed),
            _ => Err(CallError::Arguments),
        }
    }
}
