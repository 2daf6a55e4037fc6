"""TensorFlow 1 graphs, as the real TensorFlow writes them: with reference variables, and Switch and Merge nodes."""

import contextlib

import evenflow as tf
from google.protobuf import text_format
from oracle import assert_close, tensorflow


@contextlib.contextmanager
def old_graph():
    """Gives TensorFlow's tf.compat.v1, with a new default graph."""
    v1 = tensorflow().compat.v1
    v1.disable_control_flow_v2()
    v1.disable_resource_variables()
    try:
        with v1.Graph().as_default():
            yield v1
    finally:
        v1.enable_control_flow_v2()
        v1.enable_resource_variables()


def ours(graph_def):
    return tf.compat.v1.GraphDef.FromString(graph_def.SerializeToString())


def from_text(text):
    return text_format.Parse(text, tf.compat.v1.GraphDef())


def node(name, op, *inputs, **attrs):
    """A NodeDef as text."""
    listed = "".join(f'input: "{each}" ' for each in inputs)
    values = "".join(f'attr {{ key: "{key}" value {{ {value} }} }} ' for key, value in attrs.items())
    return f'node {{ name: "{name}" op: "{op}" {listed} {values}}}\n'


def session_for(graph_def, **options):
    with tf.Graph().as_default() as graph:
        tf.compat.v1.import_graph_def(graph_def, **{"name": "", **options})
    return tf.compat.v1.Session(graph=graph)


def runs_agree(build):
    """`build(v1)` makes a graph and gives a list of (fetches, feeds), which must give the same once it is imported."""
    with old_graph() as v1, v1.Session() as theirs:
        runs = build(v1)
        session = session_for(ours(theirs.graph_def))
        for fetches, feeds in runs:
            names = [each.name for each in v1.nest.flatten(fetches)]
            named_feeds = {feed.name: value for feed, value in feeds.items()}
            for got, want in zip(session.run(names, named_feeds), theirs.run(names, named_feeds), strict=True):
                assert got is None if want is None else assert_close(got, want, 10) is None
    return session
