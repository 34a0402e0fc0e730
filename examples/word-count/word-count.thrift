service WordCountQueryService {
  /** How often a word has been seen. Another instance's word is a TApplicationException that names its owner. */
  i64 query(1: string word)
}
