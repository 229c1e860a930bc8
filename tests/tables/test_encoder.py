from itertools import product

import formulaic
import numpy as np
import pandas as pd
import pytest
from numpy.linalg import matrix_rank

from armwise import ArmwiseError
from armwise.journal import bodies
from armwise.tables import Column, Encoder, Formula, parse_formula, read_columns, read_table

GRID = pd.DataFrame(product("pqr", "uv", [1.0, 2.0, 5.0, 7.0], [10.0, 30.0]), columns=list("fgxz"))


def encode(frame, formula):
    table = read_table(frame, rest=True)
    formula = parse_formula(formula, table.names) if isinstance(formula, str) else formula
    columns = [Column.learn(name, [table], categorical=name in formula.categorical) for name in formula.names]
    return Encoder.fit(formula, columns), read_columns(columns, table)


@pytest.mark.parametrize(
    "text", ["f*g", "f:g", "0 + f", "x:z", "0 + x", "f:x", "f*(x + I(x**2)) + log(z)", "I(x**2)", "C(x)*g"]
)
def test_spans_what_formulaic_spans_with_full_rank(text):
    encoder, values = encode(GRID, text)
    ours, theirs = encoder.matrix(values, len(GRID)), np.asarray(formulaic.model_matrix(text, GRID), float)
    assert encoder.width == matrix_rank(ours) == matrix_rank(theirs) == matrix_rank(np.hstack([ours, theirs]))


def test_units_and_label_order_change_no_inner_product():
    other = GRID.assign(x=GRID.x * 12 + 1e9, f=GRID.f.map({"p": "c", "q": "a", "r": "b"}))
    first, second = (e.matrix(v, len(GRID)) for e, v in (encode(GRID, "f*x"), encode(other, "f*x")))
    np.testing.assert_allclose(first @ first.T, second @ second.T, atol=1e-6)


def test_a_persons_and_an_arms_parts_multiply_to_the_row():
    encoder, values = encode(GRID, Formula.per_arm("f", ["g", "x"]))
    person = encoder.matrix({name: values[name] for name in "gx"}, len(GRID))
    arm = encoder.matrix({"f": values["f"]}, len(GRID))
    np.testing.assert_allclose(person * arm, encoder.matrix(values, len(GRID)))
    assert len(set(encoder.distinct(["g", "x"]))) == 3


def test_blanks_get_an_indicator_and_unseen_labels_the_average():
    frame = pd.DataFrame({"f": list("aaab"), "x": [1, 3, None, 5]})
    encoder, values = encode(frame, "f + x")
    seen = encoder.matrix(values, 4)
    assert seen[:, 3].tolist() == [0, 0, 1, 0]
    newcomer = encoder.matrix({"f": np.array(["z"], object), "x": np.array([np.nan])}, 1)
    np.testing.assert_allclose(newcomer[0], [1, seen[:, 1].mean(), 0, 1])


def test_a_stored_encoder_builds_the_same_matrix():
    encoder, values = encode(GRID, "f*x + log(z)")
    again = bodies.decode(bodies.encode(encoder), Encoder)
    np.testing.assert_array_equal(again.matrix(values, len(GRID)), encoder.matrix(values, len(GRID)))


def test_refusals_name_the_term():
    labels = [f"level {chr(0x4E00 + i)}" for i in range(900)]
    with pytest.raises(ArmwiseError, match=r'Too many columns in the model.*"a:b:c"'):
        encode(pd.DataFrame(dict.fromkeys("abc", labels)), "a*b*c")
    with pytest.raises(ArmwiseError, match="above 0"):
        encode(GRID.assign(x=GRID.x - 1), "log(x)")
    with pytest.raises(ArmwiseError, match="holds labels"):
        encode(GRID, "I(f**2)")
