use zabra_sim::{Tally, run};

#[test]
fn the_quick_seeds_keep_every_promise_and_reach_every_path() {
    let mut total = Tally::default();
    for seed in 0..80 {
        total.merge(&run(seed, false).unwrap_or_else(|violation| panic!("seed {seed}: {violation}")).tally);
    }
    let missed: Vec<_> = total.iter().filter(|&(_, sum)| sum == 0).collect();
    assert!(missed.is_empty(), "never reached: {missed:?}");
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 100..110 {
        assert_eq!(run(seed, false), run(seed, false), "seed {seed}");
    }
    assert_ne!(run(100, false), run(101, false));
}
