"""Li and Haug's example: once sarcoma is proven, does bone pain still point to carcinoma?"""

from pathlib import Path

import kbdsl

CASES = {
    "nothing known": {},
    "bone pain": {"bone_pain": True},
    "bone pain, sarcoma proven": {"bone_pain": True, "sarcoma": True},
}

kb = kbdsl.load(Path(__file__).with_suffix(".kb"))
models = kbdsl.models(kb, ["mb", "md", "bn"])

print(f"{'P(renal cell carcinoma)':26}", *(f"{model.backend.upper():>6}" for model in models))
for title, case in CASES.items():
    print(f"{title:26}", *(f"{model.diagnose(case).probabilities['rcc']:6.1%}" for model in models))
