//! A first-in, first-out queue made of small chunks.

use std::collections::VecDeque;

const CHUNK: usize = 256;

pub(crate) struct Fifo<T> {
    /// Only a sole chunk may be empty. It is kept, so a short queue never allocates again.
    chunks: VecDeque<VecDeque<T>>,
    len: usize,
}

impl<T> Default for Fifo<T> {
    fn default() -> Self {
        Self { chunks: VecDeque::new(), len: 0 }
    }
}

impl<T> Fifo<T> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn push(&mut self, value: T) {
        self.len += 1;
        match self.chunks.back_mut() {
            Some(chunk) if chunk.len() < CHUNK => chunk.push_back(value),
            _ => {
                let mut chunk = VecDeque::with_capacity(CHUNK);
                chunk.push_back(value);
                self.chunks.push_back(chunk);
            }
        }
    }

    pub(crate) fn front(&self) -> Option<&T> {
        self.chunks.front()?.front()
    }

    pub(crate) fn pop(&mut self) -> Option<T> {
        let chunk = self.chunks.front_mut()?;
        let value = chunk.pop_front()?;
        self.len -= 1;
        if chunk.is_empty() && self.len > 0 {
            self.chunks.pop_front();
        }
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn behaves_like_a_plain_queue() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut fifo, mut model) = (Fifo::default(), VecDeque::new());
        for n in 0..20_000 {
            let pushes_in_ten = if n % 4_000 < 2_000 { 8 } else { 1 };
            if random.u8(..10) < pushes_in_ten {
                fifo.push(n);
                model.push_back(n);
            } else {
                assert_eq!(fifo.pop(), model.pop_front());
            }
            assert_eq!((fifo.len(), fifo.front()), (model.len(), model.front()));
        }
    }
}
