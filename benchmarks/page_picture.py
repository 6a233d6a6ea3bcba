"""Redraw docs/images/labelling-page.png: the labelling page on generated messages to a shop.

python -m benchmarks.page_picture
"""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.browser import chromium, labelling_page, set_screen, until
from benchmarks.papers_output import IMAGES

THINGS = ["jacket", "kettle", "lamp", "tent", "keyboard", "rucksack"]
ENDINGS = ["", " Please help.", " What should I do?", " Thank you."]
MESSAGES = {
    "late delivery": ["My {} has not arrived yet.", "The parcel with my {} has still not arrived, a week late."],
    "damaged item": ["The {} arrived broken.", "The box was crushed and the {} is broken."],
    "refund": ["I want a refund for the {}.", "I sent the {} back and have had no refund yet."],
    "wrong item": ["You sent the wrong {}.", "This is not the {} I ordered, it is the wrong colour."],
    "payment": ["My card was charged twice for the {}.", "My card was declined when I paid for the {}."],
    "cancel order": ["Can I cancel my order for the {}?", "I ordered the {} by mistake, so cancel the order."],
}


def main() -> None:
    table = pd.DataFrame(
        {"message": sentence.format(thing) + ending, "topic": topic}
        for topic, sentences in MESSAGES.items()
        for sentence, thing, ending in product(sentences, THINGS, ENDINGS)
    ).sample(frac=1, random_state=0, ignore_index=True)
    answers = table["topic"].head(36).rename("label").rename_axis("node")
    answers[3] = next(topic for topic in MESSAGES if topic != answers[3])
    with TemporaryDirectory() as folder, chromium() as browser:
        messages, labels = Path(folder, "messages.csv"), Path(folder, "labels.csv")
        table[["message"]].to_csv(messages, index=False)
        answers.to_csv(labels)
        with labelling_page("--features", messages, "-o", labels) as (address, _):
            set_screen(browser, 1100, 786, scale=1.1)
            browser.get(address)
            until(browser, "document.querySelector('#latest button')")
            browser.save_screenshot(IMAGES / "labelling-page.png")


if __name__ == "__main__":
    main()
