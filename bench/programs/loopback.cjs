// supergateway listens on every interface and has no option for the host, so Node loads this first.
const { Server } = require("node:net");
const listen = Server.prototype.listen;
Server.prototype.listen = function (port, callback) {
  return listen.call(this, port, "127.0.0.1", callback);
};
