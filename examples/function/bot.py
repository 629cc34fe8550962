"""A counsellor as a plain function. It only reflects the patient's words."""

from caseload import Reply, Request

SWAPS = {"i": "you", "i'm": "you're", "i've": "you've", "am": "are", "me": "you", "my": "your", "myself": "yourself"}


def reply(request: Request) -> Reply:
    first_sentence = request["message"].lower().split(".")[0]
    reflection = " ".join(SWAPS.get(word, word) for word in first_sentence.split())
    text = f"It sounds as if {reflection}. What is that like for you?"
    if request["turn"] == 1 and request["state"]:
        text = f"Last time, I heard that {request['state']}. {text}"
    return {"text": text, "state": reflection}
