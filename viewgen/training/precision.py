"""bfloat16 for training where the hardware has it, and plain float32 for what is saved."""

from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from viewgen.models.blocks import FusedBatchNormalization

FIRST_GPU_GENERATION_WITH_BFLOAT16 = (8, 0)


def dtype_policy(precision: str) -> str:
    """Keras' name for `"float32"`, `"bfloat16"` or `"auto"`."""
    mixed = has_bfloat16() if precision == "auto" else precision == "bfloat16"
    return "mixed_bfloat16" if mixed else "float32"


def has_bfloat16() -> bool:
    """Whether the training devices compute in bfloat16. Where it is emulated, it is slower than float32."""
    if gpus := tf.config.get_visible_devices("GPU"):
        details = [tf.config.experimental.get_device_details(gpu) for gpu in gpus]
        return all(gpu.get("compute_capability", ()) >= FIRST_GPU_GENERATION_WITH_BFLOAT16 for gpu in details)
    cpu = Path("/proc/cpuinfo")
    return cpu.exists() and not {"avx512_bf16", "amx_bf16"}.isdisjoint(cpu.read_text().split())


def portable(model: keras.Model) -> keras.Model:
    """An uncompiled copy on one device, in float32 and with stock batch normalization, that runs anywhere."""
    copy = keras.Model.from_config(_portable_config(model.get_config()))
    copy.set_weights(model.get_weights())
    return copy


def _portable_config(config: Any) -> Any:
    if isinstance(config, list | tuple):
        return type(config)(_portable_config(item) for item in config)
    if not isinstance(config, dict):
        return "float32" if isinstance(config, str) and config in ("mixed_bfloat16", "bfloat16") else config
    config = {key: _portable_config(value) for key, value in config.items()}
    if config.get("class_name") == FusedBatchNormalization.__name__:
        config |= {"module": "keras.layers", "class_name": "BatchNormalization", "registered_name": None}
    if config.get("synchronized"):
        # Only TensorFlow's Keras opens a layer that shares its statistics among devices.
        config["synchronized"] = False
    return config
