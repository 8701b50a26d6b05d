"""A perceptron's layers on the CPU, compiled, as one differentiable function.

It is all in one file, since numba's cache does not notice changes to any other.
"""

from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor

from torchirl.core.arrays import Array
from torchirl.core.compiled import IS_COMPILING, compiled

__all__ = ["IS_COMPILING", "CompiledLayers"]

# The tile must fit in the registers. Its shape changes only the speed.
_ROWS, _COLUMNS = (8, 32) if torch.backends.cpu.get_cpu_capability() == "AVX512" else (6, 16)


class CompiledLayers(torch.autograd.Function):
    """`layers(activation, rows, *parameters)`, for rows that need no gradient."""

    @staticmethod
    def forward(
        ctx: Any, layers: Any, activation: str, rows: Tensor, *parameters: Tensor
    ) -> Tensor:
        ctx.save_for_backward(rows, *parameters)
        arrays = [parameter.detach().numpy() for parameter in parameters]
        ctx.layers, ctx.activation, ctx.weights = layers, activation, arrays[::2]
        ctx.inputs = [rows.contiguous().numpy()]
        for weight, bias in zip(arrays[:-2:2], arrays[1:-2:2], strict=True):
            sums = _apply_layer(ctx.inputs[-1], weight, bias, activation == "relu")
            ctx.inputs.append(np.tanh(sums, out=sums) if activation == "tanh" else sums)
        return torch.from_numpy(_apply_layer(ctx.inputs[-1], *arrays[-2:], False))

    @staticmethod
    def backward(ctx: Any, *by_outputs: Tensor) -> Any:
        rows, *parameters = ctx.saved_tensors
        if torch.is_grad_enabled():
            # The gradient is to be differentiated in turn, which only torch's operations allow.
            outputs = ctx.layers(ctx.activation, rows, *parameters)
            free = [parameter for parameter in parameters if parameter.requires_grad]
            found = iter(torch.autograd.grad(outputs, free, by_outputs, create_graph=True))
            return None, None, None, *(next(found) if p.requires_grad else None for p in parameters)
        by_sums, gradients = by_outputs[0].contiguous().numpy(), list[Array]()
        for depth in reversed(range(len(ctx.weights))):
            gradients[:0] = _layer_gradients(ctx.inputs[depth], by_sums)
            if depth:
                weight, inputs = ctx.weights[depth], ctx.inputs[depth]
                by_sums = _before_layer(by_sums, weight, inputs, ctx.activation == "tanh")
        return None, None, None, *map(torch.from_numpy, gradients)


@compiled
def _apply_layer(rows: Array, weight: Array, bias: Array, is_rectified: bool) -> Array:
    sums = np.empty((len(rows), len(bias)), np.float32)
    for row in range(len(rows)):
        for column in range(len(bias)):
            sums[row, column] = bias[column]
    add_product(sums, rows, weight)
    if is_rectified:
        flat = sums.ravel()
        for entry in range(len(flat)):
            flat[entry] = np.float32(0) if flat[entry] < 0 else flat[entry]
    return sums


@compiled
def _before_layer(by_sums: Array, weight: Array, inputs: Array, is_tanh: bool) -> Array:
    """From the gradient by a layer's sums to that by the sums which gave its `inputs`."""
    found = np.zeros(inputs.shape, np.float32)
    add_product(found, by_sums, weight.T)
    flat, given, one = found.ravel(), inputs.ravel(), np.float32(1)
    for entry in range(len(flat)):
        flat[entry] *= one - given[entry] ** 2 if is_tanh else np.float32(given[entry] > 0)
    return found


@compiled
def _layer_gradients(inputs: Array, by_sums: Array) -> tuple[Array, Array]:
    by_weight = np.zeros((inputs.shape[1], by_sums.shape[1]), np.float32)
    by_bias = np.zeros(by_sums.shape[1], np.float32)
    add_product(by_weight, inputs.T, by_sums)
    for row in range(len(by_sums)):
        for column in range(len(by_bias)):
            by_bias[column] += by_sums[row, column]
    return by_weight, by_bias


@compiled
def add_product(out: Array, left: Array, right: Array) -> None:
    """out += left @ right, for a contiguous `out`.

    At the sizes of a minibatch, MKL and OpenBLAS reach under half of some processors' rate. This
    keeps a tile of the result in vector registers, as they do, but is compiled for the processor
    at hand.
    """
    assert left.shape == (len(out), len(right)) and right.shape[1] == out.shape[1]
    if out.shape[1] == 1:
        _add_column(out.ravel(), left, right.ravel())
        return
    panel = np.zeros((len(right), _COLUMNS), np.float32)
    tile = np.empty((_ROWS, _COLUMNS), np.float32)
    # Unsigned indices need no test for negative ones, which lets the copies use vectors too.
    height, width = np.uint64(out.shape[0]), np.uint64(out.shape[1])
    for start in range(np.uint64(0), width, np.uint64(_COLUMNS)):
        columns = min(np.uint64(_COLUMNS), width - start)
        for inner in range(len(right)):
            for column in range(columns):
                panel[inner, column] = right[inner, start + column]
        for top in range(np.uint64(0), height, np.uint64(_ROWS)):
            _multiply_tile(tile, left, top, panel)
            for row in range(min(np.uint64(_ROWS), height - top)):
                for column in range(columns):
                    out[top + row, start + column] += tile[row, column]


@compiled
def _add_column(out: Array, left: Array, right: Array) -> None:
    """For the last layer of a value or a reward, where a tile would be all but empty."""
    if left.flags.c_contiguous:
        for row in range(len(out)):
            total = np.float32(0)
            for inner in range(len(right)):
                total += left[row, inner] * right[inner]
            out[row] += total
    else:
        for inner in range(len(right)):
            for row in range(len(out)):
                out[row] += left[row, inner] * right[inner]


@intrinsic
def _multiply_tile(_: Any, tile: Any, left: Any, top: Any, panel: Any) -> Any:
    """tile ← left[top : top + _ROWS] @ panel, where rows past the end repeat the last.

    numba has no vector type, so this one loop is written in LLVM's.
    """
    vector = ir.VectorType(ir.FloatType(), _COLUMNS)
    first_lane = ir.Constant(ir.VectorType(ir.IntType(32), _COLUMNS), None)

    def generate(context: Any, code: Any, signature: Any, values: Any) -> None:
        tile_value, left_value, top_value, panel_value = values
        arrays = {
            "tile": (tile, context.make_array(tile)(context, code, tile_value)),
            "left": (left, context.make_array(left)(context, code, left_value)),
            "panel": (panel, context.make_array(panel)(context, code, panel_value)),
        }

        def address(name: str, *indices: Any) -> Any:
            return cgutils.get_item_pointer(context, code, *arrays[name], indices)

        def whole_row(name: str, row: Any) -> Any:
            return code.bitcast(address(name, row, cgutils.intp_t(0)), vector.as_pointer())

        height, depth = cgutils.unpack_tuple(code, arrays["left"][1].shape)
        last = code.sub(height, cgutils.intp_t(1))
        rows = [code.add(top_value, cgutils.intp_t(row)) for row in range(_ROWS)]
        rows = [code.select(code.icmp_signed("<", row, last), row, last) for row in rows]
        sums = [cgutils.alloca_once_value(code, vector(None)) for _ in rows]
        with cgutils.for_range(code, depth) as inner:
            factors = code.load(whole_row("panel", inner.index), align=4)
            for row, total in zip(rows, sums, strict=True):
                entry = code.load(address("left", row, inner.index))
                entries = code.insert_element(vector(None), entry, cgutils.intp_t(0))
                terms = code.fmul(code.shuffle_vector(entries, entries, first_lane), factors)
                code.store(code.fadd(code.load(total), terms), total)
        for row, total in enumerate(sums):
            code.store(code.load(total), whole_row("tile", cgutils.intp_t(row)), align=4)

    return types.none(tile, left, top, panel), generate
