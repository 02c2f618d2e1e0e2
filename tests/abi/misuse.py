"""Writes C that calls every public function with each argument in turn NULL, zero or huge.

The functions come from the headers, so a new one is covered as soon as it is declared.
Usage: misuse.py HEADER... >cases.h; misuse.c runs the result.
"""

import re
import sys
from pathlib import Path

PROTOTYPE = re.compile(r"^((?:const )?\w+ \**)(nn_\w+)\(([^)]*)\);", re.MULTILINE)

# A sound value for each parameter: by function and name, by name, or by type.
SOUND = {
    "path": "f.path",
    "option": '"rate"',
    "name": '"a"',
    "text": '"1.5"',
    "image": "f.image",
    "image_bytes": "f.image_bytes",
    "nn_flash_find.image_bytes": "spare()",
    "nn_net_get_params.count": "nn_net_param_count(f.net)",
    "nn_net_set_params.count": "nn_net_param_count(f.net)",
    "nn_trainer_gradient.count": "nn_net_param_count(f.net)",
    "nn_net_create_mlp.sizes": "f.sizes",
    "nn_net_create_mlp.count": "3",
    "nn_fit.rows": "4",
    "nn_format_float.text": "spare()",
    "nn_fit_format_validation.text": "spare()",
    "nn_predictor *": "f.predictor",
    "nn_net_import_fann_text.bytes": "3",
    "const nn_net *": "f.net",
    "nn_net *": "f.net",
    "const nn_trainer *": "f.trainer",
    "nn_trainer *": "f.trainer",
    "const nn_quant *": "f.quant",
    "nn_quant *": "f.quant",
    "const nn_table *": "f.table",
    "nn_table *": "f.table",
    "const nn_replay *": "f.replay",
    "nn_replay *": "f.replay",
    "const nn_dataset *": "f.dataset",
    "nn_dataset *": "f.dataset",
    "const nn_rule *": "nn_rule_adam()",
    "const nn_net_spec *": "&f.spec",
    "const nn_samples *": "&f.samples",
    "const nn_data *": "&f.data",
    "const nn_record *": "&f.record",
    "const nn_source *": "&f.source",
    "const nn_flash *": "&f.flash",
    "const nn_port *": "&f.port",
    "const nn_column_data *": "&f.column",
    "const nn_parallel *": "NULL",
    "nn_write_callback": "discard",
    "float": "0.5f",
}
SIZED = re.compile(r"nn_(\w+_(config|report|errors|model)|encoding|progress|column|step) \*$")

# The caller vouches for these: the length of a buffer, or a limit on work that it asks for.
VOUCHED = {"nn_class_of.columns", "nn_rank_select.count", "nn_net_import_fann_text.bytes"}


def sound_value(function, kind, name):
    for key in (f"{function}.{name}", name, kind):
        if key in SOUND and not (key == "image" and kind != "const void *"):
            if key == "image" and "quant" in function:
                return "f.quant_image"
            return "f.checkpoint" if key == "image" and "checkpoint" in function else SOUND[key]
    if SIZED.search(kind) and "step" not in kind:
        return f"sized(sizeof({kind.removeprefix('const ').removesuffix(' *')}))"
    if "*" in kind:
        return "spare()"
    return "SPARE_BYTES" if name == "bytes" else "1"


def bad_values(function, kind, name):
    if "*" in kind or kind.endswith("callback"):
        return ["NULL", "sized(UINT32_MAX)"] if SIZED.search(kind) else ["NULL"]
    if kind == "float":
        return ["0", "not_a_number()", "FLT_MAX", "-FLT_MAX"]
    return ["0"] if f"{function}.{name}" in VOUCHED else ["0", f"({kind})-1"]


def calls_of(function, parameters):
    pairs = [re.fullmatch(r"(.*?) ?(\w+)", p.strip()).groups() for p in parameters.split(",")]
    pairs = [pair for pair in pairs if pair[0]]
    sound = [sound_value(function, *pair) for pair in pairs]
    yield True, sound
    for i, pair in enumerate(pairs):
        for value in bad_values(function, *pair):
            yield False, [*sound[:i], value, *sound[i + 1 :]]


def main():
    number = 0
    for header in sys.argv[1:]:
        for result, function, parameters in PROTOTYPE.findall(Path(header).read_text()):
            macro = "STATUS" if result == "nn_status " else "OTHER"
            for sound, arguments in calls_of(function, " ".join(parameters.split())):
                print(f"{macro}({number}, {int(sound)}, {function}({', '.join(arguments)}))")
                number += 1


if __name__ == "__main__":
    main()
