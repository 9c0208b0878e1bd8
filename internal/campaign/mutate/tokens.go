package mutate

// Learned returns the tokens that Learn has kept. The caller must not change them.
func (m *Mutator) Learned() [][]byte { return m.learned }

// TokenOfSize returns a word of a dictionary that has a size, or nil if a few draws give none.
func (m *Mutator) TokenOfSize(size int) []byte {
	const draws = 8
	for range draws {
		if token := m.token(); len(token) == size {
			return token
		}
	}
	return nil
}
