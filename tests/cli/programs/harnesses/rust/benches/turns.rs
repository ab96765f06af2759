use criterion::{black_box, criterion_group, criterion_main, Criterion};

fn turns(criterion: &mut Criterion) {
    for (name, turns) in [("base", 10_000u64), ("more", 10_300)] {
        criterion.bench_function(name, |b| b.iter(|| (0..turns).map(black_box).sum::<u64>()));
    }
}

criterion_group!(benches, turns);
criterion_main!(benches);
