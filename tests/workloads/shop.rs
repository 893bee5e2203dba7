//! Spends its time in a method of a generic type and one of a trait.
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

struct Cart<T>(BTreeMap<u64, T>);

trait Price {
    fn light(&mut self);
}

#[inline(always)]
fn churn<T: Default>(items: &mut BTreeMap<u64, T>, ms: u64) {
    let speed = std::env::var("WORKLOAD_SPEED").map_or(1, |text| text.parse().unwrap());
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(ms) / speed {
        for key in 0..2000u64 {
            items.insert(key.wrapping_mul(2654435761) % 1000, T::default());
        }
    }
}

impl<T: Default> Cart<T> {
    #[inline(never)]
    fn heavy(&mut self) {
        churn(&mut self.0, 450);
    }
}

impl<T: Default> Price for Cart<T> {
    #[inline(never)]
    fn light(&mut self) {
        churn(&mut self.0, 150);
    }
}

fn main() {
    let mut cart = Cart::<Vec<String>>(BTreeMap::new());
    cart.heavy();
    cart.light();
}
