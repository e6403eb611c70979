"""`convoy als evaluate` and `recommend`, against NumPy, and what they do with ids that a model lacks."""

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from als_equations import read_factors
from als_job import Ratings, id_in, item_id, make_ratings, read_table, train, user_id
from runner import Convoy

USERS, ITEMS = 120, 90
SEEN = make_ratings(USERS, ITEMS)
HELD_OUT = make_ratings(USERS + 2, ITEMS + 1, density=0.03, seed=1)
IS_KNOWN = (HELD_OUT.users < USERS) & (HELD_OUT.items < ITEMS)
KNOWN = HELD_OUT.part(IS_KNOWN)
COLD = {"ratings": np.sum(~IS_KNOWN), "users": 2, "items": 1}


@pytest.fixture(scope="module")
def folder(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("als")
    SEEN.write(folder / "train.csv")
    HELD_OUT.write(folder / "val.csv")
    Convoy(program, folder)(*train())
    return folder


def best(scores, k, seen: Ratings | None = None):
    if seen is not None:
        scores[seen.users, seen.items] = -np.inf
    return [[i for i in np.argsort(-row)[:k] if row[i] > -np.inf] for row in scores]


def test_scores_are_numpys_in_training_and_after(convoy, folder):
    x, y = read_factors(folder / "run")
    hits, ndcgs, gains = [], [], 1 / np.log2(np.arange(5) + 2)
    for user, items in enumerate(best(x @ y.T, 5, SEEN)):
        if len(liked := KNOWN.items[(KNOWN.users == user) & (KNOWN.values > 0)]):
            hits.append(np.isin(items, liked))
            ndcgs.append(hits[-1] @ gains / gains[: len(liked)].sum())
    rmse = np.sqrt(np.mean(((x @ y.T)[KNOWN.users, KNOWN.items] - KNOWN.values) ** 2))
    expected = pytest.approx({"rmse": rmse, "precision@5": np.mean(hits), "ndcg@5": np.mean(ndcgs)}, rel=1e-5)
    assert np.mean(hits) > 0

    files = ["--model", folder / "run", "--data", folder / "val.csv", "--seen", folder / "train.csv"]
    after = convoy("als", "evaluate", *files, "--top-k", 5, "--workers", 2)
    assert (after["test"], after["cold"], after["ratings"], after["users"]) == (
        expected,
        COLD,
        IS_KNOWN.sum(),
        len(hits),
    )
    during = convoy(*train(data=folder / "train.csv"), "--val", folder / "val.csv", "--top-k", 5)
    assert (during["test"], during["cold"], during["rmse"]) == (expected, COLD, pytest.approx(rmse))


def test_each_cold_start_policy(convoy, tmp_path, folder):
    evaluate = ["als", "evaluate", "--model", folder / "run", "--data", folder / "val.csv", "--output", "out.csv"]
    x, y = read_factors(folder / "run")
    means = np.vstack([x, x.mean(axis=0), x.mean(axis=0)]) @ np.vstack([y, y.mean(axis=0)]).T
    expected = means[HELD_OUT.users, HELD_OUT.items]

    def predictions():
        return [float(row["prediction"] or "nan") for row in read_table(tmp_path / "out.csv")]

    result = convoy(*evaluate, "--cold-start", "mean", "--workers", 2)
    assert (result["rmse"], result["cold"]) == (
        pytest.approx(np.sqrt(np.mean((expected - HELD_OUT.values) ** 2))),
        COLD,
    )
    assert predictions() == pytest.approx(expected, abs=1e-5)
    assert [id_in(row["user"]) for row in read_table(tmp_path / "out.csv")] == list(user_id(HELD_OUT.users))

    assert convoy(*evaluate, "--cold-start", "nan")["rmse"] is None
    assert predictions() == pytest.approx(np.where(IS_KNOWN, expected, np.nan), abs=1e-5, nan_ok=True)
    convoy(*evaluate)
    assert predictions() == pytest.approx(expected[IS_KNOWN], abs=1e-5)
    message = convoy.fails(*evaluate, "--cold-start", "error")
    assert f'lacks 2 of its {USERS + 2} users, such as "{user_id(USERS)}"' in message


def lists_in(path, member, candidate):
    lists = {}
    for row in read_table(path):
        own = lists.setdefault(id_in(row[member]), [])
        own.append(id_in(row[candidate]))
        assert int(row["position"]) == len(own)
    return lists


def test_lists_leave_out_what_was_seen_on_any_number_of_ranks(convoy, tmp_path, folder):
    x, y = read_factors(folder / "run")
    recommend = ["als", "recommend", "--model", folder / "run", "--seen", folder / "train.csv", "--top-k", 1000]
    result = convoy(*recommend, "--output", "one.csv")
    assert (result["lists"], result["rows"]) == (USERS, USERS * ITEMS - len(SEEN.values))
    lists = lists_in(tmp_path / "one.csv", "user", "item")
    for user, items in enumerate(best(x @ y.T, 1000, SEEN)):
        assert lists[user_id(user)][:5] == [item_id(item) for item in items[:5]]
        assert sorted(lists[user_id(user)]) == sorted(map(item_id, items))
    convoy(*recommend, "--output", "three.csv", "--workers", 3)
    assert (tmp_path / "one.csv").read_bytes() == (tmp_path / "three.csv").read_bytes()


def test_lists_for_some_items_and_for_one_that_is_new(convoy, tmp_path, folder):
    x, y = read_factors(folder / "run")
    (tmp_path / "ids.csv").write_text(f"item\n{item_id(4)}\n{item_id(ITEMS)}\n")
    recommend = [
        "als",
        "recommend",
        "--model",
        folder / "run",
        "--for",
        "items",
        "--data",
        "ids.csv",
        "--output",
        "out.csv",
    ]
    known, new = ([user_id(user) for user in users] for users in best(np.array([y[4], y.mean(axis=0)]) @ x.T, 10))
    assert convoy(*recommend)["cold"] == {"items": 1}
    assert lists_in(tmp_path / "out.csv", "item", "user") == {item_id(4): known}
    convoy(*recommend, "--cold-start", "mean")
    assert lists_in(tmp_path / "out.csv", "item", "user") == {item_id(4): known, item_id(ITEMS): new}
    assert "lacks 1 of its 2 items" in convoy.fails(*recommend, "--cold-start", "error")


@pytest.mark.parametrize(("side", "line"), [("users", f"user {USERS}/{USERS}"), ("items", f"item {ITEMS}/{ITEMS}")])
def test_progress_counts_those_who_get_lists(convoy, folder, side, line):
    done = convoy.run("als", "recommend", "--model", folder / "run", "--for", side, "--output", "out.csv")
    assert line in done.stderr.splitlines()


def test_a_note_names_the_column_of_ids_where_there_are_several(convoy, tmp_path, folder):
    def notes(uri):
        done = convoy.run("als", "recommend", "--model", folder / "run", "--data", uri, "--output", "out.csv")
        assert done.returncode == 0, done.stderr
        return done.stderr

    (tmp_path / "one.csv").write_text(f"user\n{user_id(4)}\n")
    (tmp_path / "two.csv").write_text(f"user,item\n{user_id(4)},{item_id(4)}\n")
    assert 'two.csv: reading the ids in column "user"' in notes("two.csv")
    assert "reading the ids" not in notes("two.csv#user") + notes("one.csv")


def test_the_commands_for_nets_point_to_those_for_recommenders(convoy, folder):
    assert "`convoy als evaluate`" in convoy.fails("test", "--model", folder / "run")


def test_wrong_models_and_destinations_are_refused(convoy, tmp_path, folder):
    def evaluate(model, data=folder / "val.csv"):
        return ["als", "evaluate", "--model", model, "--data", data]

    tensors = load_file(folder / "run/model.safetensors")
    save_file(tensors, tmp_path / "later", {"als": "2"})
    assert "use a later release" in convoy.fails(*evaluate("later"))
    save_file(tensors, tmp_path / "foreign")
    assert "is not a model that" in convoy.fails(*evaluate("foreign"))
    save_file(tensors | {"user_factors": tensors["user_factors"][1:]}, tmp_path / "short", {"als": "1"})
    assert f"for {USERS} ids" in convoy.fails(*evaluate("short"))
    (tmp_path / "changed").write_bytes((folder / "run/model.safetensors").read_bytes()[:-1] + b"?")
    assert "does not match its checksum" in convoy.fails(*evaluate("changed"))

    (tmp_path / "swapped.csv").write_text(f"user,item,rating\n{item_id(0)},{user_id(0)},3\n")
    assert "no rating has both" in convoy.fails(*evaluate(folder / "run", "swapped.csv"))
    assert "would be lost" in convoy.fails(*evaluate(folder / "run", "swapped.csv#2+1+3"), "--output", "swapped.csv")
