//! The replies that did a score most harm.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::board::WorstReply;
use super::figure::Figures;
use super::paired::worsening;
use super::session::SessionPart;

/// Worst first, and never a faultless reply. Equals are spread over sessions and then over patients.
pub(super) fn worst(figures: &Figures, parts: &[SessionPart], most: usize) -> Vec<WorstReply> {
    let better = figures.rubric.better;
    let worse_first = |a: &[f64; 2], b: &[f64; 2]| b.partial_cmp(a).unwrap_or(Ordering::Equal);
    let (mut faults, mut given) = (Vec::new(), BTreeMap::<_, usize>::new());
    for part in parts {
        let Some(reading) = figures.headline.reading(part) else { continue };
        let mut own = Vec::new();
        for (unit, row) in part.units().filter(|(unit, _)| unit.is_reply) {
            let Some((message, weight)) = unit.message.zip(reading.read(row)) else { continue };
            let (harm, strength) = (worsening(better, reading.ideal(better), weight), reading.strength(row));
            let reply =
                || WorstReply { transcript: part.session.id.clone(), message: message as usize, weight, strength };
            own.extend((harm > 0.0).then(|| ([harm, strength], reply())));
        }
        own.sort_by(|a, b| worse_first(&a.0, &b.0));
        for (nth, (harm, reply)) in own.into_iter().take(most).enumerate() {
            let of_patient = given.entry((part.patient, harm.map(f64::to_bits), nth)).or_default();
            *of_patient += 1;
            faults.push((harm, (nth, *of_patient, &part.session.id, reply.message), reply));
        }
    }
    faults.sort_unstable_by(|a, b| worse_first(&a.0, &b.0).then_with(|| a.1.cmp(&b.1)));
    faults.into_iter().take(most).map(|(.., reply)| reply).collect()
}
