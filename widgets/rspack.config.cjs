// The default ids are hashes, and one of them is of the checkout's absolute path.
module.exports = { optimization: { moduleIds: 'natural', chunkIds: 'natural' } };
