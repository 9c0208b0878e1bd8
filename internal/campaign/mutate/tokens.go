package mutate

// Learned returns the tokens that Learn has kept. The caller must not change them.
func (m *Mutator) Learned() [][]byte { return m.learned }
