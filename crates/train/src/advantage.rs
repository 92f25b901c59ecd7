use furnmove_sim::Ending;

/// What followed a decision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Feedback {
    pub reward: f32,
    pub ending: Option<Ending>,
}

/// Generalised advantage estimates, laid out like `feedback`: step by step, `worlds` at a time.
///
/// `values` has one more step. Feedback is `None` for the extra look at an episode's last state, whose
/// value stands in for the future that a truncation cut off.
pub(crate) fn advantages(
    feedback: &[Option<Feedback>],
    values: &[f32],
    worlds: usize,
    discount: f32,
    lambda: f32,
) -> Vec<f32> {
    let mut advantages = vec![0.0; values.len()];
    for (now, feedback) in feedback.iter().enumerate().rev() {
        let Some(Feedback { reward, ending }) = *feedback else { continue };
        let next = now + worlds;
        let future = match ending {
            None => values[next] + lambda * advantages[next],
            Some(Ending::OutOfTime) => values[next],
            Some(Ending::Success) => 0.0,
        };
        advantages[now] = reward + discount * future - values[now];
    }
    advantages.truncate(feedback.len());
    advantages
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paid(reward: f32, ending: Option<Ending>) -> Option<Feedback> {
        Some(Feedback { reward, ending })
    }

    #[test]
    fn errors_flow_backward_within_a_world() {
        let feedback = [paid(1.0, None), paid(0.0, None), paid(2.0, None), paid(0.0, None)];
        // World 0: errors of 1 + 0.5 × 2 - 1 and 2 + 0.5 × 4 - 2.
        assert_eq!(advantages(&feedback, &[1.0, 0.0, 2.0, 0.0, 4.0, 0.0], 2, 0.5, 0.5), [1.5, 0.0, 2.0, 0.0]);
    }

    #[test]
    fn truncation_bootstraps_and_termination_does_not() {
        for (ending, expected) in [(Ending::OutOfTime, 4.0), (Ending::Success, 0.0)] {
            let feedback = [paid(1.0, Some(ending)), None, paid(100.0, None)];
            assert_eq!(advantages(&feedback, &[1.0, 8.0, 0.0, 0.0], 1, 0.5, 1.0), [expected, 0.0, 100.0]);
        }
    }
}
