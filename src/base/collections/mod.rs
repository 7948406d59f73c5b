//! Containers whose every operation is short, however much they hold.
//!
//! A `Vec` of a million tasks copies itself when it grows, which takes many frames' worth of time.
//! These grow by one small chunk instead.

mod arena;
mod fifo;
mod list;
mod map;
mod table;

pub(crate) use arena::Arena;
pub(crate) use fifo::Fifo;
pub(crate) use list::{Gap, Joint, Linked, Links, List, linked};
pub(crate) use map::Map;
pub(crate) use table::Key;
use table::Table;
