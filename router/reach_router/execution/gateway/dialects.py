"""How each database spells names and strings, and which of its functions a caller may use."""

from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase

_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)  # neither database folds other letters

# Each computes a value from its arguments or the clock. None reads a table, a file or a setting.
_COMMON = """
    avg count max min sum string_agg
    cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number
    coalesce nullif
    abs acos asin atan atan2 ceil ceiling cos degrees exp floor ln log log10 mod pi pow power radians random
    round sign sin sqrt tan trunc
    concat concat_ws length lower ltrim octet_length replace rtrim substr substring trim upper
    date json_array_length
"""
_SQLITE = """
    group_concat total json_group_array json_group_object ifnull iif log2 typeof
    char format glob hex instr like printf quote unicode
    datetime julianday strftime time timediff unixepoch
    json json_array json_extract json_insert json_object json_patch json_quote json_remove json_replace
    json_set json_type json_valid
"""
_POSTGRESQL = """
    array_agg bool_and bool_or corr covar_pop covar_samp every grouping json_agg jsonb_agg json_object_agg
    jsonb_object_agg mode percentile_cont percentile_disc stddev stddev_pop stddev_samp variance var_pop
    var_samp greatest least cbrt div width_bucket
    ascii btrim char_length character_length chr initcap left lpad md5 regexp_match regexp_replace reverse
    right rpad split_part starts_with strpos translate
    age date_bin date_part date_trunc make_date make_timestamp now timezone to_char to_date to_number
    to_timestamp
    array array_length array_position array_to_string cardinality string_to_array
    json_build_array json_build_object jsonb_build_array jsonb_build_object jsonb_array_length
    json_extract_path_text jsonb_extract_path_text json_typeof jsonb_typeof to_json to_jsonb
"""


@dataclass(frozen=True)
class SqlDialect:
    """What the gateway does differently for one kind of database."""

    name: str  # as sqlglot has it
    default_schema: str
    functions: frozenset[str]
    # Neither planner moves a condition into a subquery with an OFFSET, or merges that with its parent.
    barrier: str

    @property
    def is_sqlite(self) -> bool:
        return self.name == "sqlite"

    def key(self, name: str, *, quoted: bool = False) -> str:
        """Equal for two spellings of one name."""
        return name if quoted and not self.is_sqlite else name.translate(_LOWER)

    def identifier(self, name: str, *, quoted: bool = False) -> str:
        """Always in quotes, so that it is no keyword. SQLite would take an unknown "name" for a string."""
        if self.is_sqlite:
            return "`" + name.replace("`", "``") + "`"
        return '"' + self.key(name, quoted=quoted).replace('"', '""') + '"'

    def string(self, text: str) -> str:
        written = "'" + text.replace("'", "''") + "'"
        if self.is_sqlite or "\\" not in text:
            return written
        return "E" + written.replace("\\", "\\\\")  # the same whatever standard_conforming_strings is


SQLITE = SqlDialect("sqlite", "main", frozenset((_COMMON + _SQLITE).split()), "LIMIT -1 OFFSET 0")
POSTGRESQL = SqlDialect("postgres", "public", frozenset((_COMMON + _POSTGRESQL).split()), "OFFSET 0")
