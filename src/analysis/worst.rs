//! The replies that did a score most harm.

use std::collections::BTreeMap;

use super::board::WorstReply;
use super::figure::Figures;
use super::paired::worsening;
use super::session::SessionPart;

/// Worst first, and never a faultless reply. Equals are spread over sessions and then over patients.
pub(super) fn worst(figures: &Figures, parts: &[SessionPart], most: usize) -> Vec<WorstReply> {
    let better = figures.rubric.better;
    let (mut faults, mut given) = (Vec::new(), BTreeMap::<_, usize>::new());
    for part in parts {
        let Some(reading) = figures.headline.reading(part) else { continue };
        let ideal = reading.ideal(better);
        let replies = part.units().filter(|(unit, _)| unit.is_reply);
        let weighed = replies.filter_map(|(unit, row)| unit.message.zip(reading.read(row)));
        let harms = weighed.map(|(message, weight)| (worsening(better, ideal, weight), message, weight));
        let mut own: Vec<_> = harms.filter(|(harm, ..)| *harm > 0.0).collect();
        own.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (nth, (harm, message, weight)) in own.into_iter().take(most).enumerate() {
            let of_patient = given.entry((part.patient, harm.to_bits(), nth)).or_default();
            *of_patient += 1;
            faults.push((harm, (nth, *of_patient, &part.session.id, message), weight));
        }
    }
    faults.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    let faults = faults.into_iter().take(most);
    faults
        .map(|(_, (.., id, at), weight)| WorstReply { transcript: id.clone(), message: at as usize, weight })
        .collect()
}
