package registry

var byStaff = Act{By: "caseworker", Reason: "papers seen", At: noon}

func failure[T any](_ T, err error) error { return err }
