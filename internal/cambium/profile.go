package cambium

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/cambium-retrieve/retrieve/internal/text"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// maxTOML keeps the TOML library's quadratic check for repeated keys brief.
const maxTOML = 1 << 20

// A profile is what retrieval needs of the selected Profile.
type profile struct {
	ID     string
	Layers []string // the corpus's folders
	Gates  []string // the page fields that its extension gates manage
}

func readProfile(t tree.Tree, files inventory, std standards) (p profile, err error) {
	dir := path.Dir(std.Manifest)
	open := func(name string) (string, error) {
		f := files.find(path.Join(dir, name))
		if f == nil || !strings.HasPrefix(f.Path, dir+"/") {
			return "", invalid("the selected Profile %s lacks its file %q; restore it", dir, name)
		}
		data, err := f.reread(t)
		return string(text.Clean(data)), err
	}
	manifest, err := open(path.Base(std.Manifest))
	if err != nil {
		return p, err
	}
	if path.Ext(std.Manifest) == ".toml" {
		p, err = tomlProfile(std.Manifest, manifest)
	} else {
		p, err = markdownProfile(std.Manifest, manifest, open)
	}
	if err == nil && p.ID != path.Base(dir) {
		err = invalid("%s must give one profile_id, the name of its folder", std.Manifest)
	}
	p.Gates = slices.DeleteFunc(p.Gates, func(field string) bool { return field == "" || field == "None" })
	return p, err
}

func tomlProfile(name, manifest string) (profile, error) {
	var doc struct {
		Schema int    `toml:"schema_version"`
		ID     string `toml:"profile_id"`
		Slots  struct {
			Scope struct {
				Layers []struct{ Directories []string } `toml:"logical_architecture"`
			} `toml:"profile-scope"`
			Routing struct {
				Gates struct {
					Items []struct {
						Field string `toml:"vocabulary_field"`
					}
				} `toml:"extension_gates"`
			} `toml:"routing-and-gate-registry"`
		}
	}
	if len(manifest) > maxTOML {
		return profile{}, invalid("%s is larger than the limit of %d MiB", name, maxTOML>>20)
	}
	if err := toml.Unmarshal([]byte(manifest), &doc); err != nil {
		return profile{}, invalid("%s cannot be read: %v", name, err)
	}
	if doc.Schema != 1 {
		return profile{}, invalid("%s has schema_version %d, and this release reads 1; upgrade cambium-retrieve", name, doc.Schema)
	}
	p := profile{ID: doc.ID}
	for _, layer := range doc.Slots.Scope.Layers {
		p.Layers = append(p.Layers, layer.Directories...)
	}
	for _, gate := range doc.Slots.Routing.Gates.Items {
		p.Gates = append(p.Gates, gate.Field)
	}
	return p, nil
}

// markdownProfile reads profile.md, and through open the files of its slots.
func markdownProfile(name, manifest string, open func(name string) (string, error)) (p profile, err error) {
	column := func(slot, title string, n int) (cells []string) {
		doc, bound := manifest, bullets(section(manifest, "Implemented Slots"), slot)
		switch m := binding.FindStringSubmatch(strings.Join(bound, "\n")); {
		case err != nil, len(bound) == 0, len(bound) == 1 && strings.EqualFold(strings.Trim(bound[0], "`"), "inline"):
		case m == nil:
			err = invalid("%s must bind the slot %s once, to one file", name, slot)
		default:
			doc, err = open(m[1] + m[2] + m[3])
		}
		return tableColumn(section(doc, title), n)
	}
	if ids := bullets(section(manifest, "Profile Identity"), "profile_id"); len(ids) == 1 {
		p.ID = strings.Trim(ids[0], "`")
	}
	for _, cell := range column("Profile Scope", "Logical Architecture", 2) {
		for dir := range strings.SplitSeq(cell, ";") {
			p.Layers = append(p.Layers, strings.Trim(dir, "` "))
		}
	}
	p.Gates = column("Routing And Gate Registry", "Extension Gates", 6)
	return p, err
}

var (
	htmlComment = regexp.MustCompile(`<!--.*?-->`)
	codeFence   = regexp.MustCompile("^ {0,3}(```+|~~~+)")
	topHeading  = regexp.MustCompile(`^ {0,3}(##?)\s+(.*?)[\s#]*$`)
	namedBullet = regexp.MustCompile("^\\s*-\\s+`([^`]+)`\\s*:\\s*(.*?)\\s*$")
	// A slot's file is in backticks, a wiki link or a Markdown link.
	binding = regexp.MustCompile("^(?:`([^`]+)`|\\[\\[([^]|\\\\]+)[^]]*]]|\\[[^]]*]\\(([^)]+)\\))$")
)

// section returns the lines under a second-level heading, less code and comments.
func section(doc, title string) (lines []string) {
	inside, commented, fence := false, false, ""
	for line := range strings.SplitSeq(doc, "\n") {
		if commented {
			line = "<!--" + line
		}
		if fence == "" {
			line, _, commented = strings.Cut(htmlComment.ReplaceAllString(line, " "), "<!--")
		}
		marks := strings.TrimSpace(codeFence.FindString(line))
		switch heading := topHeading.FindStringSubmatch(line); {
		case fence != "":
			if strings.HasPrefix(marks, fence) && marks == strings.TrimSpace(line) {
				fence = ""
			}
		case marks != "":
			fence = marks
		case heading != nil:
			inside = heading[1] == "##" && heading[2] == title
		case inside:
			lines = append(lines, line)
		}
	}
	return lines
}

// bullets returns the value of each bullet with this name.
func bullets(lines []string, name string) (values []string) {
	for _, line := range lines {
		if m := namedBullet.FindStringSubmatch(line); m != nil && m[1] == name {
			values = append(values, m[2])
		}
	}
	return values
}

// tableColumn returns the nth cell, from 1, of each row below a table's header.
func tableColumn(lines []string, n int) (cells []string) {
	rows := 0
	for _, line := range lines {
		row := strings.Split(strings.ReplaceAll(strings.TrimSpace(line), `\|`, ""), "|")
		if len(row) < 2 || row[0] != "" {
			rows = 0
		} else if rows++; rows > 2 && n < len(row) {
			cells = append(cells, strings.Trim(row[n], "` \t"))
		}
	}
	return cells
}
