package funcs

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/antchfx/xmlquery"
	"github.com/antchfx/xpath"

	"github.com/p2pmr/p2pmr/api/query/types"
)

const (
	maxXMLDepth = 1000
	maxXPath    = 4096
)

func init() {
	defineXPath("xpath", "array<string>", "the texts and attribute values that are found", func(r *row, found any) {
		list := types.List{}
		for nodes, ok := found.(*xpath.NodeIterator); ok && nodes.MoveNext(); {
			if node := nodes.Current(); node.NodeType() != xpath.ElementNode && node.NodeType() != xpath.RootNode {
				list = append(list, node.Value())
			}
		}
		r.Set(list)
	})
	defineXPath("xpath_string", "string", "the text of the first node", func(r *row, found any) { r.SetStr(xpathText(found)) })
	defineXPath("xpath_boolean", "boolean", "whether it holds, or finds a node", func(r *row, found any) {
		switch x := found.(type) {
		case *xpath.NodeIterator:
			r.SetBool(x.MoveNext())
		case float64:
			r.SetBool(x != 0 && !math.IsNaN(x))
		default:
			r.SetBool(x != false && x != "")
		}
	})
	defineXPath("xpath_double xpath_number", "double", "its value as a number", func(r *row, found any) { r.SetFloat(xpathNumber(found)) })
	defineXPath("xpath_float", "float", "its value as a float", func(r *row, found any) { r.Set(float32(xpathNumber(found))) })
	for name, kind := range map[string]types.Kind{"xpath_short": types.SmallInt, "xpath_int": types.Int, "xpath_long": types.BigInt} {
		defineXPath(name, kind.String(), "its value as a "+kind.String(), func(r *row, found any) {
			r.SetInt(kind.Wrap(max(kind, types.Int).Clamp(xpathNumber(found))))
		})
	}
}

func compileXPath(path string) (*xpath.Expr, error) {
	if len(path) > maxXPath {
		return nil, fmt.Errorf("a path may have at most %d bytes", maxXPath)
	} else if path == "" {
		return nil, nil
	}
	return xpath.Compile(path)
}

func defineXPath(names, result, usage string, set func(r *row, found any)) {
	compiled(names, "string string > "+result, "(xml, path) - of an XPath, "+usage, compileXPath, func(r *row, path *xpath.Expr) {
		if path == nil || r.Str(0) == "" {
			r.SetNull()
			return
		}
		// The library reports wrong arguments of a path's functions by panicking.
		defer func() {
			if problem := recover(); problem != nil {
				r.Check(fmt.Errorf("the path %.80q cannot be evaluated: %v", r.Str(1), problem))
			}
		}()
		if root, err := parseXML(r.Str(0)); r.Check(err) {
			set(r, path.Evaluate(xmlquery.CreateXPathNavigator(root)))
		}
	})
}

// parseXML checks the depth first, because the library walks trees by recursion.
func parseXML(s string) (*xmlquery.Node, error) {
	d := xml.NewDecoder(strings.NewReader(s))
	d.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	for depth := 0; depth <= maxXMLDepth; {
		token, err := d.RawToken()
		switch token.(type) {
		case xml.StartElement:
			depth++
		case xml.EndElement:
			depth--
		}
		if errors.Is(err, io.EOF) {
			return xmlquery.Parse(strings.NewReader(s))
		} else if err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the XML is nested more than %d deep", maxXMLDepth)
}

func xpathText(found any) string {
	switch x := found.(type) {
	case *xpath.NodeIterator:
		if x.MoveNext() {
			return x.Current().Value()
		}
		return ""
	case float64:
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return fmt.Sprint(found)
}

func xpathNumber(found any) float64 {
	switch found {
	case true:
		return 1
	case false:
		return 0
	}
	f, err := strconv.ParseFloat(strings.TrimSpace(xpathText(found)), 64)
	if err != nil {
		return math.NaN()
	}
	return f
}
