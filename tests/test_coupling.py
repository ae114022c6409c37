"""The coupling rule, on graphs that TensorFlow built."""

import pytest
import tensorflow.compat.v1 as tf

from tests.support.programs import OwnCell, by_name, features, loss_of, mlp, sequence, train


def weights(graph):
    return {name: v for name, v in by_name(graph).items() if v["used_by"]}


def test_a_variable_lives_in_the_name_scope_that_uses_it(build):
    def program():
        x = features()
        with tf.name_scope("inner"):
            train(tf.layers.dense(x, 3, name="first"))

    kernel = by_name(build(program))["first/kernel"]
    assert (kernel["scope"], kernel["used_by"]) == ("inner/first", ["inner/first/MatMul"])
    assert (kernel["shape"], kernel["dtype"], kernel["trainable"], kernel["shared"]) == ([4, 3], "float32", True, False)


@pytest.mark.parametrize("collections", [True, False])
def test_bookkeeping_is_no_use(build, collections):
    def program():
        w = tf.Variable(tf.random_normal([4, 3]), name="w")
        with tf.name_scope("stats"):
            tf.summary.scalar("spread", tf.sqrt(tf.reduce_mean(tf.square(w - tf.reduce_mean(w)))))
            tf.summary.image("picture", tf.reshape(w, [1, 4, 3, 1]))
        with tf.name_scope("decay"):
            penalty = tf.nn.l2_loss(w) + 0.1 * tf.reduce_sum(tf.abs(w)) + tf.reduce_sum(w * w) * 0.5
        x = features()
        with tf.name_scope("layer"):
            y = tf.matmul(x, w)
        (gradient,) = tf.gradients(loss_of(y) + penalty, [w], name="backprop")
        tf.train.MomentumOptimizer(0.1, 0.9).apply_gradients([(tf.clip_by_norm(gradient + 0.01 * w, 1.0), w)])
        tf.train.ExponentialMovingAverage(0.9).apply([w])
        tf.Variable(tf.cond(tf.is_variable_initialized(w), w.read_value, lambda: w.initial_value), name="copy")
        tf.report_uninitialized_variables()
        tf.train.Saver()

    found = by_name(build(program, collections=collections))
    assert (found["w"]["scope"], found["w"]["used_by"], found["w"]["trainable"]) == ("layer", ["layer/MatMul"], True)
    assert {name for name, v in found.items() if v["slot_of"] == "w"} == {"w/Momentum", "w/ExponentialMovingAverage"}
    assert found["copy"]["trainable"] is (True if collections else None)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("name", ["Adam", "Adagrad", "Adadelta", "RMSProp", "Ftrl", "ProximalAdagrad"])
def test_slots_are_the_optimizers_own(build, name, sparse):
    expected = {}

    def program():
        table = tf.get_variable("table", [9, 4])
        ids = tf.placeholder(tf.int32, [None])
        optimizer = getattr(tf.train, name + "Optimizer")(0.1)
        train(mlp(tf.nn.embedding_lookup(table, ids) if sparse else features() @ tf.transpose(table)), optimizer)
        for variable in tf.trainable_variables():
            for slot in optimizer.get_slot_names():
                expected[optimizer.get_slot(variable, slot).op.name] = variable.op.name

    found = by_name(build(program))
    assert {name: v["slot_of"] for name, v in found.items() if v["slot_of"]} == expected
    assert all(found[slot]["scope"] == found[variable]["scope"] for slot, variable in expected.items())


def test_slots_of_an_optimizer_spelled_out_in_ops_are_found_whatever_their_names(build):
    def program():
        loss = loss_of(mlp(widths=[3]))
        variables = tf.trainable_variables()
        with tf.name_scope("training"):
            for variable, gradient in zip(variables, tf.gradients(loss, variables), strict=True):
                velocity = tf.Variable(tf.zeros(variable.shape))
                step = 0.9 * velocity - 0.1 * gradient
                tf.group(velocity.assign(step), variable.assign(variable + step))

    found = by_name(build(program))
    assert found["training/Variable"]["slot_of"] == "dense/kernel"
    assert found["training/Variable_1"]["slot_of"] == "dense/bias"
    assert found["dense/kernel"]["used_by"] == ["dense/MatMul"]


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("training", [True, False, "fed"])
def test_batch_norm_keeps_its_statistics_and_is_one_application(build, training, fused):
    def program():
        x = tf.placeholder(tf.float32, [None, 4, 4, 2])
        flag = tf.placeholder(tf.bool, []) if training == "fed" else training
        with tf.name_scope("block"):
            y = tf.layers.batch_normalization(x, training=flag, fused=fused, name="norm")
        train(y)

    found = by_name(build(program))
    for name in ("gamma", "beta", "moving_mean", "moving_variance"):
        variable = found["norm/" + name]
        assert (variable["scope"] + "/").startswith("block/norm/"), name
        assert (variable["shared"], variable["slot_of"]) == (False, None), name


def test_a_variable_is_followed_into_a_loop(build):
    def program():
        train(tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(3), sequence(), dtype=tf.float32)[0])

    found = weights(build(program))
    assert len(found) == 4
    for variable in found.values():
        assert variable["scope"].startswith("rnn/while/") and variable["scope"].endswith("gru_cell")
        assert len(variable["used_by"]) == 1 and not variable["shared"]


def towers():
    for tower in range(2):
        with tf.name_scope(f"tower_{tower}"), tf.variable_scope("net", reuse=tf.AUTO_REUSE):
            tf.matmul(features(), tf.get_variable("w", [4, 4]))


def tied_embeddings():
    w = tf.get_variable("w", [9, 4])
    tf.matmul(tf.nn.embedding_lookup(w, tf.placeholder(tf.int32, [None])), w, transpose_b=True)


def two_branches():
    w, x = tf.get_variable("w", [4, 4]), features()
    train(tf.cond(tf.placeholder(tf.bool, []), lambda: tf.matmul(x, w), lambda: tf.matmul(x * 2, w)))


def two_conds():
    w, x = tf.get_variable("w", [4, 4]), features()
    flag = tf.placeholder(tf.bool, [])
    hidden = tf.cond(flag, lambda: tf.matmul(x, w), lambda: x)
    tf.cond(flag, lambda: tf.matmul(hidden, w), lambda: hidden)


def weight_norm():
    w, x = tf.get_variable("w", [4, 4]), features()
    with tf.name_scope("layer"):
        train(tf.matmul(x, w / tf.sqrt(tf.reduce_sum(tf.square(w)))))


def sliced_kernel():
    w, x = tf.get_variable("w", [4, 4]), features()
    with tf.name_scope("layer"):
        tf.matmul(x, w[:, :2]) * tf.matmul(x, w[:, 2:])


@pytest.mark.parametrize(
    ("program", "shared"),
    [
        (towers, True),
        (tied_embeddings, True),
        (two_conds, True),
        (two_branches, False),
        (weight_norm, False),
        (sliced_kernel, False),
    ],
)
def test_shared_means_applied_more_than_once(build, program, shared):
    (variable,) = weights(build(program)).values()
    assert len(variable["used_by"]) == 2
    assert variable["shared"] is shared


def test_spectral_normalization_is_one_application(build):
    def program():
        w, u = tf.get_variable("w", [4, 3]), tf.get_variable("u", [1, 3], trainable=False)
        v = tf.nn.l2_normalize(tf.matmul(u, tf.transpose(w)))
        new_u = tf.nn.l2_normalize(tf.matmul(v, w))
        with tf.control_dependencies([u.assign(new_u)]):
            train(tf.matmul(features(), w / tf.matmul(tf.matmul(v, w), new_u, transpose_b=True)))

    assert by_name(build(program))["w"]["shared"] is False


def test_a_model_applied_to_its_own_gradient_is_still_the_model(build):
    def program():
        x, layer = features(), tf.layers.Dense(4, name="net")
        (gradient,) = tf.gradients(loss_of(layer(x)), [x])
        with tf.name_scope("adversarial"):
            train(layer(x + 0.1 * tf.sign(gradient)))

    kernel = by_name(build(program))["net/kernel"]
    assert len(kernel["used_by"]) == 2 and kernel["shared"]


def test_a_target_network_is_no_slot(build):
    def program():
        x = features()
        train(tf.layers.dense(x, 2, name="online") - tf.stop_gradient(tf.layers.dense(x, 2, name="target")))
        for online, target in zip(tf.trainable_variables("online"), tf.trainable_variables("target"), strict=True):
            target.assign(0.01 * online + 0.99 * target)

    found = by_name(build(program))
    assert (found["target/kernel"]["slot_of"], found["target/kernel"]["scope"]) == (None, "target")
    assert found["online/kernel"]["used_by"] == ["online/MatMul"]


def test_a_step_counter_that_drives_the_learning_rate_stays_where_it_was_declared(build):
    def program():
        step = tf.train.get_or_create_global_step()
        rate = tf.train.piecewise_constant(step, [10, 20], [0.1, 0.01, 0.001])
        tf.summary.scalar("rate", rate)
        train(mlp(), tf.train.GradientDescentOptimizer(rate), global_step=step)

    step = by_name(build(program))["global_step"]
    assert (step["scope"], step["used_by"], step["trainable"]) == ("", [], False)


def test_one_cell_in_two_directions_is_shared(build):
    def program():
        cell = tf.nn.rnn_cell.MultiRNNCell([OwnCell()])
        tf.nn.bidirectional_dynamic_rnn(cell, cell, sequence(), dtype=tf.float32)

    assert [v["shared"] for v in weights(build(program)).values()] == [True, True]
