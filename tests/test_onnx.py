"""ONNX files that ONNX's own helpers write. The expected values are arithmetic."""

import json

import numpy as np
import pytest
from onnx import AttributeProto, TensorProto, helper

from tb_scopes_plugin.cli import main
from tb_scopes_plugin.views.node import node_json
from tb_scopes_plugin.views.paging import WHOLE
from tb_scopes_plugin.views.scope import scope_json
from tests.support.logs import document
from tests.support.onnx_models import graph, literal, model, node, report, saved, sketch, value, variables, weight

INT, BOOL = TensorProto.INT64, TensorProto.BOOL


@pytest.fixture
def read(tmp_path):
    return lambda *parts, **options: report(saved(tmp_path, model(*parts, **options)))


def test_only_floating_point_initializers_are_variables_even_where_all_are_listed_as_inputs(read):
    found = read(
        [node("Reshape", "x to", "r"), node("BatchNormalization", "r g b m v", "y")],
        [value("x", [2, 6]), value("to", [2], INT), value("g", [3])],
        initializers=[literal("to", [4, 3]), *(weight(name, 3) for name in "gbmv")],
    )
    kinds = {name: variable["kind"] for name, variable in variables(found).items()}
    assert kinds == {"g": "parameter", "b": "parameter", "m": "buffer", "v": "buffer"}
    assert (found["framework"], found["weights"]["parameters"], found["weights"]["unknown"]) == ("onnx", 12, 0)


@pytest.mark.parametrize(
    ("op", "shapes", "attrs", "multiply_adds"),
    [
        ("Conv", [[2, 4, 9, 9], [6, 2, 3, 3]], {"group": 2, "strides": [2, 2]}, 2 * 6 * 4 * 4 * 2 * 9),
        ("ConvTranspose", [[1, 4, 5], [4, 3, 2]], {"strides": [2]}, 4 * 5 * 3 * 2),
        ("Gemm", [[5, 2], [3, 5]], {"transA": 1, "transB": 1}, 2 * 5 * 3),
        ("MatMul", [[7, 1, 2, 5], [4, 5, 3]], {}, 7 * 4 * 2 * 5 * 3),
        ("MatMul", [[5], [5]], {}, 5),
        ("Einsum", [[2, 3, 5], [2, 4, 5]], {"equation": "...id,...jd->...ij"}, 2 * 3 * 4 * 5),
        ("Einsum", [[3], [4]], {"equation": "i,j->ij"}, 0),
        ("GRU", [[7, 2, 5], [1, 12, 5], [1, 12, 4]], {"hidden_size": 4}, 7 * 2 * 12 * (5 + 4)),
        ("Attention", [[1, 4, 3, 8], [1, 2, 5, 8], [1, 2, 5, 6]], {}, 4 * 3 * 5 * (8 + 6)),
        ("Attention", [[1, 3, 32], [1, 5, 16], [1, 5, 12]], {"q_num_heads": 4, "kv_num_heads": 2}, 4 * 3 * 5 * (8 + 6)),
        ("Softmax", [[3, 4]], {}, 0),
    ],
)
def test_flops_are_two_for_each_multiply_add(read, op, shapes, attrs, multiply_adds):
    inputs = [value(f"x{at}", shape) for at, shape in enumerate(shapes)]
    cost = read([node(op, " ".join(one.name for one in inputs), "y", **attrs)], inputs, opset=23)["cost"]
    assert (cost["flops"], cost["unknown_ops"]) == (2 * multiply_adds, 0)


@pytest.mark.parametrize(
    ("shape", "flops"),
    [(["N", 7, 4], 168), ([7, "batch", 4], 168), (["batch", "length", 4], None), (["seq", 1, 4], None), (None, None)],
)
def test_only_an_unknown_batch_size_counts_as_one(read, shape, flops):
    cost = read([node("MatMul", "x w", "y")], [value("x", shape)], initializers=[weight("w", 4, 3)])["cost"]
    assert (cost["flops"], cost["unknown_ops"]) == (flops, flops is None)


def test_an_op_of_another_domain_is_of_unknown_cost(read):
    nodes = [node("MatMul", "x w", "h"), node("Magic", "h", "y", domain="mine")]
    cost = read(nodes, [value("x", [1, 4])], initializers=[weight("w", 4, 3)], domains=["mine"])["cost"]
    assert (cost["flops"], cost["unknown_ops"]) == (24, 1)


def test_shapes_follow_through_arithmetic_on_shapes_and_say_that_they_are_inferred(tmp_path):
    nodes = [
        node("Shape", "x", "s"),
        node("Div", "s by", "halved"),
        node("Concat", "halved two", "to", axis=0),
        node("Reshape", "x to", "r", "split"),
        node("Relu", "r", "y", "act"),
    ]
    made = model(nodes, [value("x", ["N", 6])], [value("y", ["N", 3, 2])], [literal("by", [1, 2]), literal("two", [2])])
    doc = document(saved(tmp_path, made))
    split, act = (node_json(doc, "coupled", doc.node(name), WHOLE)["tensors"] for name in ("split", "act"))
    assert split == [{"shape": (None, 3, 2), "dtype": "float32", "inferred": True}]
    assert act == [{"shape": (None, 3, 2), "dtype": "float32", "inferred": False}]


def test_a_range_of_floats_keeps_its_fractions_on_the_way_to_a_shape(tmp_path):
    nodes = [
        node("Range", "start end step", "steps"),  # 1.5, 2.5
        node("Add", "steps steps", "doubled"),
        node("Cast", "doubled", "sizes", to=INT),
        node("ConstantOfShape", "sizes", "y", "fill"),
    ]
    bounds = [literal(name, number, np.float32) for name, number in [("start", 1.5), ("end", 3.5), ("step", 1)]]
    doc = document(saved(tmp_path, model(nodes, initializers=bounds)))
    assert node_json(doc, "coupled", doc.node("fill"), WHOLE)["tensors"][0]["shape"] == (3, 5)


def test_branches_take_values_from_around_them_and_may_have_weights_of_their_own(read):
    def branch(own, width):
        nodes = [node("MatMul", "x w", "h"), node("MatMul", f"h {own}", "wide"), node("ReduceSum", "wide", "out")]
        return graph(nodes, outputs=["out"], initializers=[weight(own, 4, width)])

    found = read(
        [node("If", "flag", "y", "choice", then_branch=branch("a", 2), else_branch=branch("b", 5))],
        [value("x", [1, 4]), value("flag", [], BOOL)],
        initializers=[weight("w", 4, 4)],
    )
    by_name = variables(found)
    assert {name: v["scope"] for name, v in by_name.items()} == {
        "w": "choice/then",
        "a": "choice/then",
        "b": "choice/else",
    }
    assert (by_name["w"]["use_count"], by_name["w"]["shared"]) == (2, False)
    assert (found["weights"]["parameters"], found["cost"]["flops"]) == (16 + 8 + 20, 2 * (16 + 20))


@pytest.mark.parametrize(("goes_on", "flops"), [("Identity", 5 * 32), ("Not", None)])
def test_a_loop_costs_its_body_for_each_trip_unless_it_may_stop_early(read, goes_on, flops):
    body = graph(
        [node("MatMul", "h w", "next"), node(goes_on, "on", "still")],
        [value("i", [], INT), value("on", [], BOOL), value("h", [1, 4])],
        [value("still", [], BOOL), "next"],
    )
    constants = [weight("w", 4, 4), literal("five", 5), literal("yes", True, bool)]
    found = read([node("Loop", "five yes x", "y", "loop", body=body)], [value("x", [1, 4])], initializers=constants)
    assert (variables(found)["w"]["used_by"], found["cost"]["flops"]) == (["loop/MatMul"], flops)


def test_a_scan_runs_once_for_each_slice_and_stacks_its_results(read):
    nodes = [node("MatMul", "row w", "p"), node("Add", "p h", "next"), node("Relu", "next", "out")]
    body = graph(nodes, [value("h"), value("row")], ["next", "out"])
    found = read(
        [node("Scan", "start x", "last all", body=body, num_scan_inputs=1), node("MatMul", "all head", "y")],
        [value("start", [2, 3]), value("x", [7, 2, 4])],
        initializers=[weight("w", 4, 3), weight("head", 3, 5)],
    )
    assert found["cost"]["flops"] == 2 * 7 * 2 * (4 * 3 + 3 * 5)


def test_each_call_of_a_function_is_a_scope_with_that_calls_attributes(tmp_path):
    conv = node("Conv", "a k", "c")
    conv.attribute.append(helper.make_attribute_ref("strides", AttributeProto.INTS))
    conv.attribute[0].ref_attr_name = "step"
    opsets = [helper.make_opsetid("", 18)]
    block = helper.make_function("mine", "Block", ["a", "k"], ["b"], [conv, node("Relu", "c", "b")], opsets, ["step"])
    calls = [node("Block", "x w", "h", "one", domain="mine", step=[2]), node("Block", "h w", "y", "two", domain="mine")]
    made = model(calls, [value("x", [1, 2, 11])], initializers=[weight("w", 2, 2, 3)], functions=[block])
    found = report(saved(tmp_path, made))
    assert variables(found)["w"]["used_by"] == ["one/Conv", "two/Conv"]
    assert found["cost"]["flops"] == 2 * 12 * (5 + 3)
    assert sketch(document(tmp_path))[1:3] == [("one", "Block 2→2, 3, stride 2"), ("two", "Block 2→2, 3")]


def test_a_sparse_initializer_counts_as_the_dense_one(read):
    sparse = helper.make_sparse_tensor(weight("w", 2), literal("", [0, 7]), [4, 3])
    found = read([node("MatMul", "x w", "y")], [value("x", [1, 4])], sparse_initializer=[sparse])
    assert (variables(found)["w"]["shape"], found["cost"]["flops"]) == ([4, 3], 24)


def test_quantized_weights_count_and_zero_points_do_not(read):
    nodes = [
        node("DequantizeLinear", "w scale zero", "real"),
        node("MatMul", "x real", "h"),
        node("MatMulNBits", "h packed scales", "y", domain="com.microsoft", K=32, N=2, bits=4, block_size=32),
    ]
    weights = [weight("w", 4, 32, dtype=np.int8), weight("scale"), weight("zero", dtype=np.int8)]
    weights += [weight("packed", 2, 1, 16, dtype=np.uint8), weight("scales", 2)]
    found = read(nodes, [value("x", [1, 4])], initializers=weights, domains=["com.microsoft"])
    sizes = {name: (v["parameters"], v["dtype"]) for name, v in variables(found).items()}
    assert sizes == {"w": (128, "int8"), "scale": (1, "float32"), "packed": (64, "uint4"), "scales": (2, "float32")}
    assert found["weights"]["doubtful"] and found["cost"]["flops"] == 2 * (128 + 64)


def test_a_constant_that_a_declared_weight_multiplies_is_not_called_a_weight(read):
    nodes = [node("Constant", "", "state", value=weight("", 2, 40)), node("Gemm", "state w", "y")]
    found = read(nodes, [], initializers=[weight("w", 40, 30)])
    assert found["weights"]["parameters"] == 1200 and not any("Constant ops" in note for note in found["notes"])


def test_weights_in_constant_ops_count_where_there_are_no_initializers(read):
    nodes = [node("Constant", "", "fc.w_0", value=weight("", 40, 30)), node("MatMul", "x fc.w_0", "y")]
    found = read(nodes, [value("x", [1, 40])])
    assert (list(variables(found)), found["weights"]["parameters"]) == (["fc.w_0"], 1200)
    assert any("Constant ops" in note for note in found["notes"])


def test_weights_that_are_inputs_make_the_total_unknown(read):
    found = read([node("Conv", "x w", "y")], [value("x", [1, 2, 5]), value("w", [3, 2, 1])])
    assert (found["variables"], found["weights"]["unknown"]) == ([], 1)


def test_names_with_slashes_are_scopes_in_whatever_order_the_nodes_are(tmp_path):
    nodes = [
        node("MatMul", "x net/a/MatMul/ReadVariableOp:0", "a", "StatefulPartitionedCall/net/a/MatMul"),
        node("MatMul", "x net/b/MatMul/ReadVariableOp:0", "b", "StatefulPartitionedCall/net/b/MatMul"),
        node("Relu", "a", "r", "StatefulPartitionedCall/net/a/Relu"),
        node("Add", "r b", "y", "StatefulPartitionedCall/net/add/add"),
    ]
    weights = [weight(f"net/{layer}/MatMul/ReadVariableOp:0", 4, 3) for layer in "ab"]
    doc = document(saved(tmp_path, model(nodes, [value("x", [1, 4])], initializers=weights)))
    assert sketch(doc, "net") == [("net/a", "MatMul 4→3 · Relu"), ("net/b", "MatMul 4→3"), ("net/add", None)]


def test_nameless_nodes_go_with_the_modules_that_their_weights_name(tmp_path):
    nodes = [node("MatMul", "x enc.a.weight", "1"), node("Relu", "1", "2"), node("MatMul", "2 enc.b.weight", "3")]
    weights = [weight("enc.a.weight", 4, 3), weight("enc.b.weight", 3, 2)]
    made = model([*nodes, node("Tanh", "3", "y")], [value("x", [1, 4])], initializers=weights)
    doc = document(saved(tmp_path, made))
    assert [path for path, _ in sketch(doc)] == ["x", "enc", "Tanh", "y"]
    assert sketch(doc, "enc") == [("enc/a", "MatMul 4→3"), ("enc/Relu", None), ("enc/b", "MatMul 3→2")]


def test_a_card_keeps_a_layers_name_and_a_chip_replaces_one_that_the_exporter_made_up(tmp_path):
    def items(name, path=""):
        made = model(
            [node("Conv", "x val_3", "y", name)], [value("x", [1, 2, 5])], initializers=[weight("val_3", 3, 2, 1)]
        )
        return [item["title"] for item in scope_json(document(saved(tmp_path, made)), "coupled", path)["items"]]

    assert "conv1_1" in items("conv1_1") and "Conv" in items("Conv_12")
    assert items("/stem/Conv", "stem") == ["weight", "Conv"]


def test_a_comparison_shows_changed_settings_and_literals_and_says_that_it_read_no_weights(tmp_path, capsys):
    for name, stride, factor in (("a.onnx", 1, 0.5), ("b.onnx", 2, 0.25)):
        nodes = [node("Conv", "x w", "c", "/stem/Conv", strides=[stride]), node("Mul", "c val_1", "y", "/Mul")]
        initializers = [weight("w", 3, 2, 1), literal("val_1", factor, np.float32)]
        saved(tmp_path, model(nodes, [value("x", [1, 2, 5])], initializers=initializers), name)
    main(["diff", str(tmp_path / "a.onnx"), str(tmp_path / "b.onnx"), "--json"])
    found = json.loads(capsys.readouterr().out)
    details = " | ".join(change["detail"] for change in found["changes"])
    assert "strides [1] → [2]" in details and "0.5 → 0.25" in details
    assert any("values of initializers" in line for line in found["not_compared"])
