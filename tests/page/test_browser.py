"""The page as a person uses it, in Chromium."""

import os
from pathlib import Path

import pandas as pd
from selenium.webdriver import ActionChains, Keys

from benchmarks.browser import labelling_page, set_screen, until
from propagule.cli import main

MARKUP = "\"'><u>$token</u>&lt 中"
NAME = "document.querySelector('.heading bdi')?.textContent"
PROBLEM = "document.getElementById('problem').textContent"


def type_keys(browser, keys):
    ActionChains(browser, duration=0).send_keys(keys).perform()


def moving_on(browser, action):
    """Press keys or click what a selector names, and wait for another item. Returns the name of the one before."""
    name = until(browser, NAME)
    browser.find_element("css selector", action).click() if action[0] in ".#" else type_keys(browser, action)
    until(browser, f"{NAME} !== {name!r}")
    return name.removeprefix("Row ")


def saved():
    return pd.read_csv("answers.csv", dtype=str, na_filter=False).set_index("node")["label"].to_dict()


def test_labelling_from_nothing_until_a_kill(browser, sit, capsys):
    set_screen(browser, 1100, 900)
    with labelling_page("--features", "table.csv", "-o", "answers.csv") as (address, process):
        browser.get(address)
        typed = moving_on(browser, "big cat" + Keys.ENTER)
        accepted = moving_on(browser, Keys.ENTER)
        created = moving_on(browser, "dog" + Keys.ENTER)
        found = moving_on(browser, "CA" + Keys.ENTER)
        second = browser.find_elements("css selector", ".choice bdi")[1].text
        keyed = moving_on(browser, "2")
        skipped = moving_on(browser, Keys.RIGHT)
        clicked = moving_on(browser, ".choice[title=dog]")
        expected = {typed: "big cat", accepted: "big cat", created: "dog", found: "big cat", keyed: second, skipped: ""}
        assert saved() == expected | {clicked: "dog"}
        moving_on(browser, Keys.LEFT)
        assert (saved(), until(browser, NAME)) == (expected, f"Row {clicked}")

        browser.refresh()
        until(browser, "document.querySelector(`[aria-label='Rename dog']`)").click()
        type_keys(browser, "big cat" + Keys.ENTER)
        until(browser, "document.querySelectorAll('#classes > div').length === 1")
        assert not browser.get_log("browser")

        assert main(["label", "--no-browser", "--features", "table.csv", "-o", "answers.csv"]) == 2
        assert "Another page" in capsys.readouterr().err
        process.kill()
        assert "does not answer" in until(browser, PROBLEM)
    assert sit().labels == {int(row): "big cat" for row in expected if row != skipped}


def test_77_classes_of_markup_stay_text_in_a_narrow_dark_window(browser, serve, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    labels = [f"{row}{MARKUP}" for row in range(77)] + [None] * 13
    pd.DataFrame({"kind": labels, MARKUP: f"{MARKUP} and {'long' * 40} words"}).to_parquet("rows.parquet")
    page = serve("--features", "table.csv", "--rows", "rows.parquet", "--label-column", "kind", title=MARKUP)
    set_screen(browser, 340, 800, dark=True)
    browser.get(page.address)
    # Where names start with digits, a digit searches and does not choose.
    row = moving_on(browser, '41"' + Keys.ENTER)
    assert saved() == {row: labels[41]}
    until(browser, "document.querySelector('#latest button')")
    assert until(browser, "document.body.innerText").count("<u>$token</u>") > 77
    assert browser.title.startswith(MARKUP)
    assert not browser.find_elements("css selector", "u")
    assert until(browser, "document.documentElement.scrollWidth") <= 340

    name = until(browser, NAME)
    monkeypatch.setattr(os, "fsync", full)
    type_keys(browser, "new" + Keys.ENTER)
    assert "No space" in until(browser, PROBLEM)
    assert (until(browser, NAME), until(browser, "document.getElementById('search').value")) == (name, "new")


def test_reviewing_leads_in_a_network(browser, serve):
    Path("seeds.txt").write_text("n0\nn1\nn2\nn3\n")
    browser.get(serve("--graph", "edges.csv", "--seeds", "seeds.txt").address)
    assert until(browser, "document.querySelectorAll('#item circle').length") > 3
    assert any(f"n{seed}" in until(browser, "document.querySelector('.reason').textContent") for seed in range(4))
    confirmed, cleared = moving_on(browser, "y"), moving_on(browser, "n")
    assert saved() == {confirmed: "confirmed", cleared: "cleared"}
