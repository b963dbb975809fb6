"""The words that the grammar treats alike in all its dialects. Each profile adds its own."""

from gates.profiles.words import words

# These cannot be names without quotes.
RESERVED = words("""
    all analyse analyze and any array as asc asymmetric authorization binary both case cast check collate collation
    column concurrently constraint create cross default deferrable desc distinct do else end except false fetch for
    foreign freeze from full group having ilike in initially inner intersect into is isnull join lateral leading left
    like limit natural not notnull null offset on only or order outer overlaps placing primary references returning
    right select similar some symmetric table tablesample then to trailing true union unique using variadic verbose
    when where window with
""")
SET_OPERATORS = words("union intersect except")
CLAUSE_STARTS = SET_OPERATORS | words("from where group having window qualify order limit offset fetch for into")
JOIN_STARTS = words("join inner left right full cross natural")
# Statements that change something, or are commands to the engine.
WRITES = words("""
    abort alter analyze attach begin call checkpoint comment commit copy create deallocate declare delete describe
    detach discard do drop exec execute explain export grant import insert install listen load lock merge notify
    pragma prepare refresh reindex replace reset revoke rollback set show start summarize truncate unload update upsert
    use vacuum
""")
