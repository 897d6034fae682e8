//! A generic trait method and a closure, both hot.
use std::hint::black_box;

trait Work {
    fn work(&self);
}

struct Holder<T>(T);

impl<T> Work for Holder<T> {
    #[inline(never)]
    fn work(&self) {
        for turn in 0..50_000_000u32 {
            black_box(turn);
        }
    }
}

fn main() {
    let closure = || {
        for turn in 0..50_000_000u64 {
            black_box(turn);
        }
    };
    black_box(Holder(1u8)).work();
    black_box(&closure as &dyn Fn())();
}
