//! A list that only grows, so that reading it takes no lock.
//!
//! A launch looks up its program and each argument's copy. With locks, those look-ups cost more
//! than all the rest of a small call.

use once_cell::sync::OnceCell;

pub(crate) struct List<T>(OnceCell<Box<(T, List<T>)>>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(OnceCell::new())
    }
}

impl<T> List<T> {
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.0.get(), |node| node.1.0.get()).map(|node| &node.0)
    }

    /// The first item that `is_wanted`, or else a new one from `make`, which is then wanted. If
    /// threads race, only one of them makes it.
    #[inline]
    pub fn find_or_push<E>(
        &self,
        is_wanted: impl Fn(&T) -> bool,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<&T, E> {
        let (mut list, mut make) = (self, Some(make));
        loop {
            let (item, rest) = &**list.0.get_or_try_init(|| {
                let make = make.take().expect("the search ends at the item that it made");
                Ok(Box::new((make()?, Self::default())))
            })?;
            if make.is_none() || is_wanted(item) {
                return Ok(item);
            }
            list = rest;
        }
    }
}

impl<T> Drop for List<T> {
    /// One node at a time, since a long list would overflow the stack.
    fn drop(&mut self) {
        while let Some(mut node) = self.0.take() {
            std::mem::swap(&mut self.0, &mut node.1.0);
        }
    }
}
