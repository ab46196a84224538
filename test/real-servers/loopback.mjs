// Preloaded into a server that would listen on every interface. It gets a free loopback port, which its parent is told.
import { Server } from 'node:net';

const { listen } = Server.prototype;
Server.prototype.listen = function () {
  return listen.call(this, 0, '127.0.0.1', () => process.send(this.address().port));
};
process.on('disconnect', () => process.exit());
