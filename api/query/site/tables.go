package site

import (
	"errors"

	"github.com/p2pmr/p2pmr/api/hbase/model"
)

// Tables returns the HBase tables of a site, if it is a cluster.
func Tables(s Site) (model.Tables, error) {
	if tables := s.Tables(); tables != nil {
		return tables, nil
	}
	return nil, errors.New("only a cluster has HBase tables; start one with `p2pmr cluster up`, and run the statement there")
}
