//! Small helpers for C's pointers and strings.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::NonNull;
use std::time::Duration;

use crate::broker::{BrokerError, BrokerResult};

/// A C object, with the function that frees it.
pub(super) struct Owned<T> {
    pointer: NonNull<T>,
    destroy: unsafe extern "C" fn(*mut T),
}

impl<T> Owned<T> {
    /// # Safety
    /// `pointer` must be null, or the caller's to free with `destroy`.
    pub unsafe fn try_new(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Option<Self> {
        Some(Self { pointer: NonNull::new(pointer)?, destroy })
    }

    /// For a constructor that cannot fail.
    ///
    /// # Safety
    /// As for [`Self::try_new`].
    pub unsafe fn new(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Self {
        unsafe { Self::try_new(pointer, destroy) }.expect("librdkafka returned no object")
    }

    pub fn get(&self) -> *mut T {
        self.pointer.as_ptr()
    }

    /// For when a call has taken the object over.
    pub fn release(self) {
        std::mem::forget(self);
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the constructor's contract.
        unsafe { (self.destroy)(self.get()) }
    }
}

/// Room for an error's text.
pub(super) struct TextBuffer([c_char; Self::LEN]);

impl TextBuffer {
    pub const LEN: usize = 512;

    pub fn new() -> Self {
        Self([0; Self::LEN])
    }

    pub fn get(&mut self) -> *mut c_char {
        self.0.as_mut_ptr()
    }

    pub fn text(&self) -> String {
        // SAFETY: it starts zeroed, and librdkafka terminates what it writes.
        unsafe { text(self.0.as_ptr()) }.into_owned()
    }
}

pub(super) fn c_string(name: &str) -> BrokerResult<CString> {
    CString::new(name).map_err(|_| BrokerError::Fatal(format!("the name {name:?} has a NUL character; remove it")))
}

pub(super) fn c_millis(duration: Duration) -> c_int {
    c_int::try_from(duration.as_millis()).unwrap_or(c_int::MAX)
}

/// # Safety
/// `pointer` must be null, which reads as empty, or a C string that lives for `'a`.
pub(super) unsafe fn text<'a>(pointer: *const c_char) -> Cow<'a, str> {
    if pointer.is_null() { Cow::Borrowed("") } else { unsafe { CStr::from_ptr(pointer) }.to_string_lossy() }
}

/// # Safety
/// `pointer` must be null, or point to `len` bytes that live for `'a`.
#[inline]
pub(super) unsafe fn bytes<'a>(pointer: *const c_void, len: usize) -> Option<&'a [u8]> {
    (!pointer.is_null()).then(|| unsafe { std::slice::from_raw_parts(pointer.cast(), len) })
}

/// The result of a getter that returns an array and writes its length.
///
/// # Safety
/// The array must live for `'a`.
pub(super) unsafe fn array<'a, T>(getter: impl FnOnce(*mut usize) -> *mut T) -> &'a [T] {
    let mut len = 0;
    let pointer = getter(&raw mut len);
    if pointer.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(pointer, len) } }
}
