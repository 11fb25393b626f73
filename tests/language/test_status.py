import re

import pytest

from wardgraph.language.status import assertions

# Each mention is marked as [its words|its status].
CASES = [
    "She denies [fever|absent], [chills|absent] or [cough|absent].",
    "No [fever|absent], but has a [cough|present].",
    "No [fever|absent], severe [pain|absent] or [rash|absent].",
    "No [effusion|absent], mild [edema|present].",
    "He doesn't have [diabetes|absent] and he takes [aspirin|present].",
    "No [fever|absent]. [Cough|present] for a week.",
    "No [fever|absent]\n[Pneumonia|present]",
    "no [fever|absent]\n[pneumonia|present]",
    "On a careful review of all systems she denies any [fever|absent],\r\n"
    "[chills|absent], night sweats, loss of weight or any recent\r\n[cough|absent].",
    "Denies:\n- [fever|absent]\n- [chills|absent]\n\n[Cough|present] is new.",
    "Denies: [fever|absent]. Has [cough|present].",
    "[Fever|absent]: no\n[Cough|present]: yes",
    "[Chest pain|present]: no radiation.",
    "[Pneumonia|absent] was ruled out.",
    "The [nausea|absent] and [vomiting|absent] resolved.",
    "He is [pain|absent]-free and non-[diabetic|absent].",
    "In no acute distress, [obese|present].",
    "[Cough|present] (no [fever|absent]) and [asthma|present].",
    "No change in her [angina|present].",
    "No improvement in the [rash|present].",
    "ROS: (+) [cough|present] (-) [fever|absent], [chills|absent], (+) [rash|present]",
    "[Cough|present] (+) [fever|absent] (-) [rash|present] (+)",
    "Troponin (-), [chest pain|present], [edema|absent] (-)",
    "Gram negative [sepsis|present].",
    "[Migraine without aura|present] and [nausea|present].",
    "No cause for the [anemia|present] was found.",
    "Rule out [sepsis|possible].",
    "[Pneumonia|possible] cannot be excluded.",
    "[Cough|present], ?[pneumonia|possible]",
    "[Pneumonia|possible] vs. [atelectasis|possible].",
    "[Anemia|present] likely due to [gastritis|possible].",
    "Family history of [gout|family].",
    "H/o [gout|historical] p/w [fever|present].",
    "She has a strong family history of [breast cancer|family] and [diabetes|family].",
    "Family history is significant for [asthma|family].",
    "Family history is negative for [cancer|absent].",
    "A man with a family history of [colon cancer|family] who has [anemia|present].",
    "Family history of [stroke|family], personal history of [gout|present].",
    "No family or personal history of [seizures|absent].",
    "She was not found to have [pneumonia|absent].",
    "CT showed no [hemorrhage|absent] and confirmed [stroke|present].",
    "Return to the ED for worsening [chest pain|hypothetical].",
    "Should [fever|hypothetical] develop, call us.",
    "[Hyperglycemia|possible], suspected.",
    "Her mother had [breast cancer|family].",
    "[Diabetes|family] in his father.",
    "Her mother reports that she has a [fever|present].",
    "Brought in by his wife with [chest pain|present].",
    "His father had a [stroke|family], and he has [asthma|present].",
    "No family history of [stroke|absent].",
    "Return if [fever|hypothetical] or [vomiting|hypothetical] develops.",
    "Risks include but are not limited to [bleeding|hypothetical] and [infection|hypothetical].",
    "[Heparin|present] for [DVT|hypothetical] prophylaxis.",
    "[Oxycodone|present] prn [pain|hypothetical], [docusate|present] daily.",
    "History of [stroke|historical], now with [pneumonia|present].",
    "A 3-day history of [fever|present].",
    "A 40 year old [diabetic|present].",
    "[CKD|present] s/p transplant, [gout|present].",
    "FAMILY HISTORY: [Asthma|family]. [Gout|family].\nASSESSMENT: [Pneumonia|present].",
    "Family History\r\nMother: [asthma|family]\r\n[Gout|family]\r\n\r\n[Pneumonia|present] is new.",
    "FAMILY HISTORY:, [Asthma|family].,SOCIAL HISTORY:, [Alcoholism|present].",
    "Family history: [asthma|family]. The patient has [gout|present].",
    "ALLERGIES: [Penicillin|hypothetical] ([hives|hypothetical]).\nMEDICATIONS: [Aspirin|present].",
    "Allergies: [codeine|hypothetical]\n[Aspirin|present] 81 mg was given for his pain.",
    "Allergic to [codeine|hypothetical] and takes [aspirin|present].",
    "[Penicillin|hypothetical] allergy.",
    "Allergy to [codeine|hypothetical] and [aspirin|hypothetical], [asthma|present].",
    "ALLERGIES: [Codeine|hypothetical].,CURRENT MEDICATIONS,1. [Heparin|present].",
    "[Heparin|present] prophylaxis.",
    "Not eating well, [fatigue|present], [nausea|present].",
    "Soft, without masses, [tenderness|absent] or guarding.",
    "[HIV|absent] serology: negative.",
    "PMH: [Asthma|historical], no [diabetes|absent].\nHPI: [Cough|present].",
]
DRUGS = {"aspirin", "codeine", "docusate", "heparin", "oxycodone", "penicillin"}
MARK = re.compile(r"\[([^|]+)\|(\w+)]")


@pytest.mark.parametrize("marked", CASES)
def test_status(marked):
    spans = []
    for mark in MARK.finditer(marked):
        start = len(MARK.sub(r"\1", marked[: mark.start()]))
        spans.append((start, start + len(mark[1])))
    note = MARK.sub(r"\1", marked)
    found = assertions(note, spans, {span for span in spans if note[slice(*span)].lower() in DRUGS})
    assert [said.status for said in found] == [status for _, status in MARK.findall(marked)]


def test_the_sentence_is_the_evidence():
    note = "Seen by Dr. Lee today.  No fever on 2.5 mg b.i.d. since then.\r\nWell."
    (said,) = assertions(note, [(note.index("fever"), note.index("fever") + 5)])
    assert note[said.sentence_start : said.sentence_end] == "No fever on 2.5 mg b.i.d. since then."
