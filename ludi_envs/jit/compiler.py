"""How Ludi drives Numba. No other file uses the internals of Numba's compiler.

Numba optimises each function on its own, makes machine code and a Python wrapper for it, and then
optimises it again inside each caller. Here a function is first only translated to LLVM's IR. When
Python calls one, it is linked with all that it calls, and optimised once. The translation
itself takes some short cuts, which change no result.
"""

import copy
import functools
import importlib
import operator
import pickle
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from numba import config, types
from numba.core import cgutils, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.core.typed_passes import NativeLowering
from numba.core.untyped_passes import IRProcessing
from numba.extending import intrinsic

from ludi_envs.errors import LudiError
from ludi_envs.jit import machine_code
from ludi_envs.jit.machine_code import Signature

if config.DISABLE_JIT:
    raise LudiError("Ludi's rules run only as compiled code: unset NUMBA_DISABLE_JIT")

# These serve closures, `with`, `inline=`, array expressions and reference counting.
_NEEDLESS_PASSES = {
    *("inline_closure_likes", "with_lifting", "inline_inlinables"),
    *("nopython_rewrites", "ir_legalization", "annotate_types"),
}


class _Translation(JITCodeLibrary):
    """One function's IR, which is not yet optimised or made into machine code."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def make_machine_code(self, entry: str) -> None:
        """Link all that this calls, optimise the whole, and export only the function `entry`."""
        module = self._link_callees(self._final_module)
        for function in module.functions:
            if not function.is_declaration and function.name != entry:
                function.linkage = "internal"
        tuning = llvm.create_pipeline_tuning_options(speed_level=int(config.OPT))
        tuning.loop_vectorization, tuning.slp_vectorization = True, False  # as Numba has them
        passes = llvm.create_pass_builder(self._codegen._tm, tuning)
        passes.getModulePassManager().run(module, passes)
        self.enable_object_caching()
        self._finalize_final_module()

    def _get_module_for_linking(self) -> Any:
        """What Numba's own compiler links when its code calls this function."""
        module = super()._get_module_for_linking()
        return module if self._object_caching_enabled else self._link_callees(module.clone())

    def _link_callees(self, module: Any) -> Any:
        callees_first: dict[Any, None] = {}

        def visit(caller: _Translation) -> None:
            for library in caller._linking_libraries:
                if library not in callees_first and isinstance(library, _Translation):
                    visit(library)
                callees_first[library] = None

        visit(self)
        for library in reversed(callees_first):  # linking drops what nothing calls yet
            module.link_in(JITCodeLibrary._get_module_for_linking(library), preserve=True)
        return module


def _extreme(beats: Callable[[Any, Any], bool]) -> Any:
    """`min` or `max` of numbers. Numba's own are functions, which it compiles for each use."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = signature.return_type
        compare = context.get_function(beats, types.boolean(kind, kind))
        given = zip(cgutils.unpack_tuple(builder, arguments[0]), signature.args[0], strict=True)
        best, *others = (context.cast(builder, value, its, kind) for value, its in given)
        for other in others:
            best = builder.select(compare(builder, (other, best)), other, best)
        return best

    def extreme(context: Any, *numbers: Any) -> Any:
        return context.unify_types(*numbers)(types.StarArgTuple.from_types(numbers)), emit

    return intrinsic(extreme)


_EXTREMES = {min: _extreme(operator.lt), max: _extreme(operator.gt)}


@register_pass(mutates_CFG=True, analysis_only=False)
class _Processing(IRProcessing):
    """Puts `_EXTREMES` in place of the builtins."""

    _name = "ludi_processing"

    def run_pass(self, state: Any) -> bool:
        super().run_pass(state)
        for block in state.func_ir.blocks.values():
            for call in block.find_exprs("call"):
                callee = block.find_variable_assignment(call.func.name)
                if callee and isinstance(callee.value, ir.Global) and len(call.args) > 1:
                    callee.value.value = _EXTREMES.get(callee.value.value, callee.value.value)
        return True


class _Lower(Lower):
    """Reads and writes one item of an array in a few instructions, where Numba takes dozens."""

    def lower_getitem(self, result: Any, expression: Any, array: Any, index: Any, call: Any) -> Any:
        if not self._is_one_item(array, index):
            return super().lower_getitem(result, expression, array, index, call)
        item = self.context.unpack_value(self.builder, call.return_type, self._at(array, index))
        return self.context.cast(self.builder, item, call.return_type, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, call: Any) -> None:
        if not self._is_one_item(array, index):
            return super().lower_setitem(array, index, value, call)
        kind, address = call.args[0].dtype, self._at(array, index)
        return self.context.pack_value(self.builder, kind, self._cast_var(value, kind), address)

    def _is_one_item(self, array: Any, index: Any) -> bool:
        kind, axes = self.typeof(array.name), self._axes(index)
        fits = isinstance(kind, types.Array) and kind.aligned and kind.ndim == len(axes)
        return fits and all(isinstance(axis, types.Integer) for axis in axes)

    def _axes(self, index: Any) -> Any:
        kind = self.typeof(index.name)
        return kind if isinstance(kind, types.BaseTuple) else [kind]

    def _at(self, array: Any, index: Any) -> Any:
        from numba.np.arrayobj import fix_integer_index  # slow to import, so only when compiling

        context, builder, kind = self.context, self.builder, self.typeof(array.name)
        model, whole = context.data_model_manager[kind], self.loadvar(array.name)
        shape = cgutils.unpack_tuple(builder, model.get(builder, whole, "shape"))
        strides = cgutils.unpack_tuple(builder, model.get(builder, whole, "strides"))
        numbers = [self.loadvar(index.name)]
        if isinstance(self.typeof(index.name), types.BaseTuple):
            numbers = cgutils.unpack_tuple(builder, numbers[0])
        axes = zip(self._axes(index), numbers, shape, strict=True)
        indexes = [fix_integer_index(context, builder, *axis) for axis in axes]
        place = model.get(builder, whole, "data"), shape, strides, kind.layout, indexes
        return cgutils.get_item_pointer2(
            context, builder, *place, False, context.enable_boundscheck
        )


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "ludi_lowering"
    lowering_class = _Lower


_OWN_PASSES = {IRProcessing: _Processing, NativeLowering: _Lowering}


def _remembering(context: Any) -> Any:
    """A typing context that works out each call once. Inference asks again in every round."""
    twin, known = copy.copy(context), {}

    def resolve(function: Any, arguments: Any, keywords: Any) -> Any:
        if isinstance(function, str):  # its arguments may be values, such as a constant index
            return context.resolve_function_type(function, arguments, keywords)
        call = function, tuple(arguments), tuple(dict(keywords).items())
        if call not in known:
            known[call] = context.resolve_function_type(function, arguments, keywords)
        return known[call]

    twin.resolve_function_type = resolve
    return twin


class _Translator(Compiler):
    def define_pipelines(self) -> list[Any]:
        state = self.state
        machine_code.report_step(state.func_id.func)
        state.library = _Translation(state.targetctx.codegen(), state.func_id.func_qualname)
        state.flags.no_compile = True
        state.typingctx = _remembering(state.typingctx)
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_OWN_PASSES.get(step, step), words)
            for step, words in pipeline.passes
            if step.name() not in _NEEDLESS_PASSES
        ]
        return [pipeline]


class _Callee(CPUDispatcher):
    """A function as compiled code calls it. A literal argument makes no new version of it."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        bare = {"nopython": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        super().__init__(function, {}, bare | options, _Translator)

    def get_call_template(self, signature: Signature, keywords: Any) -> Any:
        return super().get_call_template(tuple(map(types.unliteral, signature)), keywords)

    def fold_argument_types(self, signature: Signature, keywords: Any) -> Any:
        return super().fold_argument_types(tuple(map(types.unliteral, signature)), keywords)

    def add_overload(self, code: Any) -> None:
        self.targetctx.insert_user_function(code.library, code.fndesc, [code.library])
        self.overloads[code.signature.args] = code._replace(entry_point=code.library)


class Compiled(CPUDispatcher):
    """A compiled function. Only a call from Python gives it machine code and a cache file."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.callee = _Callee(function, options)
        super().__init__(function, {}, self.callee.targetoptions)

    @property
    def _numba_type_(self) -> Any:
        return self.callee._numba_type_

    def __reduce__(self) -> str:
        return self.__qualname__

    def compile(self, signature: Signature) -> Callable[..., Any]:
        with global_compiler_lock:
            if signature not in self.overloads:
                target = (
                    f"{self.targetctx.codegen().magic_tuple()} {config.BOUNDSCHECK} {config.OPT}"
                )
                stored = machine_code.cached(self.py_func, signature, target, self._build)
                if signature not in self.overloads:  # it came from the cache
                    self._load(stored)
            return self.overloads[signature].entry_point

    def _build(self, signature: Signature) -> bytes:
        _import_numbas_library()
        self.callee.compile(signature)
        code = self.callee.overloads[signature]
        context, description = code.target_context, code.fndesc
        program = _Translation(context.codegen(), self.__qualname__)
        program.add_linking_library(code.library)
        releases_gil = self.targetoptions.get("nogil", False)
        with context.push_code_library(program):
            context.create_cpython_wrapper(
                program, description, code.environment, code.call_helper, releases_gil
            )
        program.make_machine_code(description.llvm_cpython_wrapper_name)
        if program.has_dynamic_globals:
            raise TypeError(f"{self.__qualname__} must take large arrays as arguments")
        entry_point = context.get_executable(program, description, code.environment)
        code = code._replace(library=program, entry_point=entry_point)
        self.add_overload(code)
        return dumps(code._reduce())

    def _load(self, stored: bytes) -> None:
        rtsys.initialize(self.targetctx)
        self.add_overload(CompileResult._rebuild(self.targetctx, *pickle.loads(stored)))


@functools.cache
def _import_numbas_library() -> None:
    """Spare a first use the import of SciPy's BLAS: Numba only wants to know that it is there."""
    from numba.np import linalg

    check, linalg.ensure_blas = linalg.ensure_blas, lambda: None
    try:
        importlib.import_module("numba.np.arraymath")
    finally:
        linalg.ensure_blas = check


class ChosenByType(_Callee):
    """Stands in compiled code for the function that `choose` gives for its first argument."""

    def __init__(self, declaration: Callable[..., Any], choose: Callable[[type], Compiled]) -> None:
        super().__init__(declaration, {})
        self._choose = choose

    def get_call_template(self, signature: Signature, keywords: Any) -> Any:
        return self._chosen(signature).get_call_template(signature, keywords)

    def get_overload(self, signature: Signature) -> Any:
        return self._chosen(signature).get_overload(signature)

    def compile(self, signature: Signature) -> Any:
        raise TypeError(f"{self.__name__} can be called only from compiled code")

    def _chosen(self, signature: Signature) -> _Callee:
        return self._choose(signature[0].instance_class).callee
