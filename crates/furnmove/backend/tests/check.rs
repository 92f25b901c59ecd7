use burn::backend::Flex;
use furnmove_backend::check::{SEED, nudged_core_results};
use furnmove_kernels::check::faults;

#[test]
fn rounding_cannot_fail_the_check_of_the_core() {
    let is_steady = |seed| {
        let results = |nudge| nudged_core_results::<Flex>(seed, nudge, &Default::default()).unwrap();
        let exact = results(1.0);
        [1.0 - 4e-6, 1.0 + 4e-6].into_iter().all(|nudge| faults("the core", &results(nudge), &exact).is_empty())
    };
    assert!(is_steady(SEED), "try the seed {:?}", (0..20).find(|&seed| is_steady(seed)));
}
