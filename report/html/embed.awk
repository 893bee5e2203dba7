# Turns the files of page/ into a C string for each suffix. The modules become one, in the order
# given, so a name that is declared at the top of two of them is an error.
BEGIN { print "#include \"report/html/document.h\"" }
FNR == 1 {
	suffix = FILENAME
	sub(/.*\./, "", suffix)
	if (suffix != last)
		printf "%s\nconst char xp_page_%s[] =\n", (last == "" ? "" : "\t;\n"), suffix
	last = suffix
}
{ sub(/\r$/, "") }
/^import / { importing = 1 }
importing {
	importing = $0 !~ /;$/
	next
}
{
	sub(/^export /, "")
	gsub(/[\\"?]/, "\\\\&")
	printf "\t\"%s\\n\"\n", $0
}
END { print "\t;" }
