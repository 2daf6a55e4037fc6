"""Variables in TensorFlow 1 graphs, whose values belong to sessions."""

from collections.abc import Callable, Iterable
from typing import Any, Self

from evenflow import _core, _protos, dtypes
from evenflow._control_flow import cond
from evenflow._core import SymbolicTensor, Tensor, convert_to_tensor, ops
from evenflow._graph import Graph, Operation, control_dependencies, init_scope, last_operation, session_graph
from evenflow._namespace import lacks
from evenflow._session import session_for
from evenflow._shape import TensorShape
from evenflow._variable import Variable, VariableAggregation, VariableSynchronization

# A variable that acts as a reference has its handle here, and under its own name, a read of it. Imported ones do too.
HANDLE = "/_handle"


class GraphKeys:
    """The names of the usual collections."""

    GLOBAL_VARIABLES = VARIABLES = "variables"
    LOCAL_VARIABLES, TRAINABLE_VARIABLES = "local_variables", "trainable_variables"
    MODEL_VARIABLES, METRIC_VARIABLES = "model_variables", "metric_variables"
    MOVING_AVERAGE_VARIABLES, GLOBAL_STEP = "moving_average_variables", "global_step"
    TABLE_INITIALIZERS, ASSET_FILEPATHS = "table_initializer", "asset_filepaths"
    LOSSES, REGULARIZATION_LOSSES = "losses", "regularization_losses"
    UPDATE_OPS, TRAIN_OP, INIT_OP = "update_ops", "train_op", "init_op"
    SUMMARIES, SAVERS = "summaries", "savers"
    WEIGHTS, BIASES, ACTIVATIONS = "weights", "biases", "activations"


def _lifted(initial_value: Any, dtype: Any, graph: Graph) -> Tensor:
    """The initial value as a tensor of the session's graph, even if it was written in a branch or a loop."""
    tensor = convert_to_tensor(
        initial_value() if callable(initial_value) else initial_value, dtype, name="initial_value"
    )
    if isinstance(tensor, SymbolicTensor) and tensor.graph is not graph:
        tensor = _core.evaluate(tensor)
    return tensor if isinstance(tensor, SymbolicTensor) else ops.Identity(tensor)


class GraphVariable(Variable):
    """Each session has its own value, which starts when it runs `initializer`. Assigning gives a tensor to run."""

    resources_by_default = True
    _slice: Any = None  # which part of a partitioned variable it is

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: Any = None,
        dtype: Any = None,
        import_scope: str | None = None,
        constraint: Any = None,
        synchronization: VariableSynchronization = VariableSynchronization.AUTO,
        aggregation: VariableAggregation = VariableAggregation.NONE,
        shape: Any = None,
        experimental_enable_variable_lifting: bool = True,
        collections: Iterable[str] | None = None,
        use_resource: bool | None = None,
    ) -> None:
        graph = session_graph()
        assert graph is not None
        if variable_def is not None:
            lacks("making a variable from a `variable_def`; use import_meta_graph")
        if initial_value is None:
            raise ValueError("The `initial_value` arg to `tf.Variable` must be specified.")
        trainable = synchronization is not VariableSynchronization.ON_READ if trainable is None else bool(trainable)
        with init_scope(), graph.name_scope(name or "Variable") as scope:
            initial = _lifted(initial_value, dtype, graph)
            if validate_shape and shape is None and not initial.shape.is_fully_defined():
                raise ValueError(f"initial_value must have a shape specified: {initial!r}")
            declared = TensorShape(shape if shape is not None else initial.shape if validate_shape else None)
            resource = GraphVariable.resources_by_default if use_resource is None else use_resource
            handle_name, read_name = (scope, "read") if resource else (HANDLE[1:], scope)
            handle = ops.VarHandleOp(initial.dtype, declared, shared_name=scope[:-1], name=handle_name)
            initializer = ops.AssignVariableOp(handle, initial, name="Assign")
            snapshot = ops.ReadVariableOp(handle, initial.dtype, read_name)
        self._adopt(handle, trainable, initializer, initial, snapshot)
        self.constraint, self.synchronization, self.aggregation = constraint, synchronization, aggregation
        keys = [GraphKeys.GLOBAL_VARIABLES] if collections is None else list(collections)
        graph.add_to_collections(keys + [GraphKeys.TRAINABLE_VARIABLES] * trainable, self)

    def _adopt(self, handle: Tensor, trainable: bool, initializer: Any, initial: Any, snapshot: Tensor) -> None:
        _core.adopt_graph_handle(self, handle)
        self._describe(handle.op.name.removesuffix(HANDLE), trainable)
        self.graph, self.initializer, self.initial_value = handle.graph, initializer, initial
        self._snapshot = snapshot
        self.constraint = None
        self.synchronization, self.aggregation = VariableSynchronization.AUTO, VariableAggregation.NONE

    @classmethod
    def of_tensor(cls, tensor: Tensor) -> Self:
        """The variable whose handle or reference this is, with no initializer."""
        if tensor.dtype is not dtypes.resource and tensor.op.type != "ReadVariableOp":
            raise TypeError(f"{tensor!r} is not a variable.")
        variable = cls.__new__(cls)
        variable._adopt(tensor if tensor.dtype is dtypes.resource else tensor.op.inputs[0], False, None, None, tensor)
        return variable

    @classmethod
    def from_proto(cls, variable_def: Any, graph: Graph, scope: str) -> Self:
        """The variable that a VariableDef describes, in a graph that was imported under `scope`."""

        def find(name: str) -> Any:
            return graph.as_graph_element(scope + name) if name else None

        variable = cls.of_tensor(find(variable_def.variable_name))
        variable._trainable, variable.initializer = variable_def.trainable, find(variable_def.initializer_name)
        variable.initial_value = find(variable_def.initial_value_name)
        variable._snapshot = find(variable_def.snapshot_name) if variable_def.snapshot_name else variable._snapshot
        if variable_def.HasField("save_slice_info_def"):
            variable._slice = variable_def.save_slice_info_def
        return variable

    def to_proto(self) -> Any:
        """A VariableDef."""
        return _protos.VariableDef(
            variable_name=self.handle.name,
            initializer_name=getattr(self.initializer, "name", ""),
            initial_value_name=getattr(self.initial_value, "name", ""),
            snapshot_name=self._snapshot.name,
            save_slice_info_def=self._slice,
            is_resource=True,
            trainable=self.trainable,
        )

    def _as_graph_element(self) -> Tensor:
        return self._snapshot

    @property
    def op(self) -> Operation:
        """The operation that has the variable's name."""
        return self.graph.get_operation_by_name(self._name)

    def eval(self, session: Any = None) -> Any:
        """The value in a session, or in the default one."""
        return session_for(self.graph, session).run(self)

    def load(self, value: Any, session: Any = None) -> None:
        """Sets the value in a session, without adding to the graph."""
        handle = session_for(self.graph, session)._native.variable(self.handle, self.trainable)
        with _core.Scope(None):
            ops.AssignVariableOp(handle, convert_to_tensor(value, self.dtype))

    def initialized_value(self) -> Tensor:
        """The value, or the initial one if there is none yet."""
        with init_scope():
            return cond(self.is_initialized(), self.read_value, lambda: self.initial_value)

    def value_after_last_op(self, name: str | None = None) -> Tensor:
        """A tensor that runs the newest operation, and then reads the variable."""
        with control_dependencies([last_operation()]):
            return ops.ReadVariableOp(self, self.dtype, name)

    def __getitem__(self, key: Any) -> Tensor:
        part: Any = super().__getitem__(key)
        write = part.assign
        part.assign = lambda val, name=None: write(val).value_after_last_op(name)
        return part

    def __hash__(self) -> int:
        return _core.identify(self)


def _giving_value(method: Callable[..., Any]) -> Callable[..., Any]:
    def change(self: GraphVariable, *args: Any, **kwargs: Any) -> Any:
        name = kwargs.pop("name", None)
        result = method(self, *args, **kwargs)
        return self.value_after_last_op(name) if result is self else result

    change.__doc__, change.__name__ = method.__doc__, method.__name__
    return change


for _name, _method in vars(Variable).items():
    if _name.startswith(("assign", "scatter_")):
        setattr(GraphVariable, _name, _giving_value(_method))
