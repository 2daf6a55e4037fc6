"""Cutting and freezing GraphDefs."""

from collections.abc import Iterable
from typing import Any

import evenflow as tf
from evenflow import _protos
from evenflow._graph_variable import HANDLE
from evenflow._namespace import fallback
from evenflow._session import import_graph_def as import_graph_def


def _producer(reference: str) -> str:
    return reference.removeprefix("^").partition(":")[0]


def _with_nodes(graph_def: Any, nodes: Iterable[Any]) -> Any:
    result = type(graph_def)(versions=graph_def.versions, library=graph_def.library)
    result.node.extend(nodes)
    return result


def extract_sub_graph(graph_def: Any, dest_nodes: list[str]) -> Any:
    """The part of a GraphDef that the named nodes need."""
    nodes = {node.name: node for node in graph_def.node}
    needed, waiting = set(), list(dest_nodes)
    while waiting:
        if (name := waiting.pop()) not in nodes:
            raise AssertionError(f"{name} is not in graph")
        if name not in needed:
            needed.add(name)
            waiting += map(_producer, nodes[name].input)
    return _with_nodes(graph_def, (node for node in graph_def.node if node.name in needed))


def _node(name: str, op: str, inputs: list[str], **attrs: Any) -> Any:
    return _protos.NodeDef(name=name, op=op, input=inputs, attr=attrs)


def _frozen(node: Any, value: Any, users: list[Any]) -> list[Any]:
    """The nodes that take a variable's place. It changes its users."""
    dtype = node.attr["dtype"]
    constant = _node(node.name, "Const", [], dtype=dtype, value=_protos.AttrValue(tensor=tf.make_tensor_proto(value)))
    if node.op != "VarHandleOp":
        return [constant]
    if all(
        user.op in ("ReadVariableOp", "ResourceGather") and not user.attr.get("batch_dims", _protos.AttrValue()).i
        for user in users
    ):
        for user in users:
            attrs = (
                {"T": dtype} if user.op == "ReadVariableOp" else {"Tparams": dtype, "Tindices": user.attr["Tindices"]}
            )
            user.CopyFrom(_node(user.name, "Identity" if "T" in attrs else "Gather", list(user.input), **attrs))
        return [constant]
    # A function that takes the handle still needs a variable, so the graph fills one itself.
    constant.name = f"{node.name}/frozen_value"
    assign = _node(f"{node.name}/frozen", "AssignVariableOp", [node.name, constant.name], dtype=dtype)
    for user in users:
        user.input.append(f"^{assign.name}")
    return [node, constant, assign]


def convert_variables_to_constants(
    sess: Any,
    input_graph_def: Any,
    output_node_names: list[str],
    variable_names_whitelist: Any = None,
    variable_names_blacklist: Any = None,
) -> Any:
    """The part of a GraphDef that the outputs need, with the values that its variables have in `sess` as constants."""

    def is_frozen(node: Any) -> bool:
        name = node.name.removesuffix(HANDLE)
        listed = variable_names_whitelist is None or name in variable_names_whitelist
        return (
            node.op in ("Variable", "VariableV2", "VarHandleOp")
            and listed
            and name not in (variable_names_blacklist or ())
        )

    graph_def = extract_sub_graph(input_graph_def, output_node_names)
    users: dict[str, list[Any]] = {node.name: [] for node in graph_def.node if is_frozen(node)}
    for node in graph_def.node:
        for name in {_producer(each) for each in node.input if not each.startswith("^")} & users.keys():
            users[name].append(node)
    values = sess.run({name: f"{name}:0" for name in users})
    replaced = {
        node.name: _frozen(node, values[node.name], users[node.name]) for node in graph_def.node if node.name in users
    }
    return _with_nodes(graph_def, (new for node in graph_def.node for new in replaced.get(node.name, [node])))


__getattr__ = fallback(__name__)
