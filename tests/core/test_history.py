"""Undo and redo, as read from the event log, against a plain model of two stacks."""

from random import Random

import pytest

from ragaudit.storage.events import Author, Event, Events
from ragaudit.storage.project import Project

AUTHORS = [Author(name=name, kind="person") for name in ("one", "two")]


class Remark(Event):
    folder = "remarks"

    about: str
    number: int


@pytest.mark.slow
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_each_author_undoes_and_redoes_only_their_own_work_in_order(tmp_path, seed, shared):
    random, log = Random(seed), Events(Project.at(tmp_path), Remark)
    done, undone = ({author: [] for author in AUTHORS} for _ in range(2))

    def history(author):
        return Events(Project.at(tmp_path), Remark).history(author, lambda each: each.about, shared=shared)

    for number in range(50):
        author, move = random.choice(AUTHORS), random.choice(["act", "act", "undo", "undo", "redo"])
        now = history(author)
        if move == "act":
            about = random.choice("abcd")
            log.append(Remark(author=author, about=about, number=number))
            done[author].append((about, number))
            undone[author] = [each for each in undone[author] if each[0] != about]
        elif move == "undo" and now.done:
            log.undo((event := now.done[-1]).id, author)
            done[author].remove((event.about, event.number))
            undone[author].append((event.about, event.number))
        elif move == "redo" and now.undone:
            event = log.redo(now.undone[-1])
            undone[author].remove((event.about, event.number))
            done[author].append((event.about, event.number))
        live = log.read()
        for each in AUTHORS:
            assert [(event.about, event.number) for event in live if event.author == each] == done[each]
            found = history(each)
            if shared:
                last_word = {event.about: event.author for event in live}
                assert all(last_word[event.about] == each for event in found.done)
                assert {event.about for event in found.done} == {a for a in last_word if last_word[a] == each}
            else:
                assert [(event.about, event.number) for event in found.done] == done[each]
                assert [(event.about, event.number) for event in found.undone] == undone[each]
